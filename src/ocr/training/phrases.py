"""What the generated screens say."""

import random
import re
import string
from collections.abc import Callable

from . import codes
from .alphabet import DRAWN
from .chance import chance, weighted
from .corpus import Corpus, Kind

SIGNS_AND_LATIN = "".join(sorted(it for it in DRAWN if not "Ѐ" <= it <= "ӿ"))
LOOK_ALIKES = {"l": "1", "o": "0", "S": "5", "Z": "2", "B": "8"}
BRACKETS = ("({})", "[{}]", "<{}>", "{}:", "{},", "'{}'", '"{}"', "*{}", "{}.", "-{}", "--{}")
RARE_BRACKETS = ("`{}'", "{{{}}}", "~/{}", "{};", "${}", "^{}", "{}()", "[ {} ]", "< {} >", "{}!")


def placeholder(match: re.Match[str], corpus: Corpus) -> str:
    """Fills in one of printf's."""
    if match[0].endswith("s"):
        return word(corpus) if chance(0.5) else codes.code()
    return codes.hex_digits(1, 8).lower() if match[0].endswith("x") else codes.code()


def word(corpus: Corpus) -> str:
    return random.choice(corpus[Kind.WORDS]).removesuffix("'s")


def real(corpus: Corpus, kind: Kind) -> str:
    text = random.choice(corpus[kind])
    text = re.sub(r"%(\d\$)?[-#\d.*]*[lhz]*[sdiuxfmp]", lambda it: placeholder(it, corpus), text)
    if kind is Kind.PATHS and chance(0.4):
        host = random.choice((f"{word(corpus)}.com", codes.dotted()))
        return random.choice(("C:" + text.replace("/", "\\"), f"https://{host}{text}"))
    return weighted({text: 82, text.upper(): 7, string.capwords(text): 11})


def words_and_codes(corpus: Corpus) -> str:
    text = ""
    for _ in range(random.randint(1, 9)):
        part = codes.code() if chance(0.55) else word(corpus)
        if chance(0.4):
            part = random.choice(RARE_BRACKETS if chance(0.25) else BRACKETS).format(part)
        text += part + random.choice(" " * 14 + "=_/-.:@+\\|")
    return text[:-1]


def console_line(corpus: Corpus) -> str:
    user, host = random.choice(("root", word(corpus).lower())), word(corpus).lower()
    place = random.choice(("~", "~", "/", f"~/{word(corpus)}"))
    opening = random.choice(
        (
            f"{codes.uptime()} ",
            f"{codes.uptime()} {host}{codes.number()[:1]}: ",
            f"{codes.uptime()}  {host}_{user}+0x{codes.hex_digits(1, 3).lower()}/0x",
            f"[{user}@{host} {place}]{random.choice('#$')} ",
            f"{user}@{host}:{place}{random.choice('#$')} ",
            f"{codes.date()} {codes.clock()} {host}[{codes.number()}]: ",
            random.choice(("[  OK  ] ", "[FAILED] ", "* ", "# ", "$ ", "> ", "C:\\>", "- ")),
            f"{random.randint(0, 20)}{random.choice(').:')} ",
            codes.letters(random.choice("=-*#._"), 2, 12) + " ",
        )
    )
    return opening + (real(corpus, Kind.MESSAGES) if chance(0.6) else words_and_codes(corpus))


def jumble() -> str:
    pool = SIGNS_AND_LATIN + string.ascii_letters * 2 + string.punctuation * 2
    return " ".join(codes.letters(pool, 1, 7) for _ in range(random.randint(1, 6)))


def sentence(corpus: Corpus, language: Kind, is_console: bool) -> str:
    makers: dict[Callable[[], str], float] = {
        lambda: real(corpus, language): 55 if language is Kind.ENGLISH else 160,
        lambda: words_and_codes(corpus): 30 if is_console else 22,
        lambda: console_line(corpus): 30 if is_console else 3,
        lambda: real(corpus, Kind.MESSAGES): 6,
        lambda: real(corpus, Kind.CODE): 12 if is_console else 5,
        lambda: real(corpus, Kind.PATHS): 5,
        jumble: 3,
    }
    text = weighted(makers)()
    return with_digits(text) if chance(0.08) else text


def with_digits(text: str) -> str:
    """Puts digits into words, or the reader would learn to take a 1 between letters for an l."""
    return "".join(LOOK_ALIKES.get(it, it) if chance(0.5) else it for it in text)


def caption(text: str) -> str:
    """Returns a few words of the text, as on a button or in a menu."""
    if chance(0.1):  # A day of a calendar, a line's number, or a key.
        return random.choice((codes.number()[:2], codes.letters(string.ascii_uppercase, 1, 2)))
    words = text.split() or ["OK"]
    first = 0 if chance(0.6) else random.randrange(len(words))
    text = " ".join(words[first : first + random.randint(1, 3)])
    return text[0].upper() + text[1:] if chance(0.5) else text
