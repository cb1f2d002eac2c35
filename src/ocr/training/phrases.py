"""Generates the text of the training screens."""

import random
import re
import string
from collections.abc import Callable

from . import codes
from .alphabet import DRAWABLE
from .corpus import Corpus, TextKind
from .sampling import chance, weighted_choice

SIGNS_AND_LATIN = "".join(sorted(it for it in DRAWABLE if not "Ѐ" <= it <= "ӿ"))
LOOK_ALIKES = {"l": "1", "o": "0", "S": "5", "Z": "2", "B": "8"}
BRACKETS = ("({})", "[{}]", "<{}>", "{}:", "{},", "'{}'", '"{}"', "*{}", "{}.", "-{}", "--{}")
RARE_BRACKETS = ("`{}'", "{{{}}}", "~/{}", "{};", "${}", "^{}", "{}()", "[ {} ]", "< {} >", "{}!")


def placeholder(match: re.Match[str], corpus: Corpus) -> str:
    """Returns a random value for a printf placeholder."""
    if match[0].endswith("s"):
        return word(corpus) if chance(0.5) else codes.code()
    return codes.hex_digits(1, 8).lower() if match[0].endswith("x") else codes.code()


def word(corpus: Corpus) -> str:
    return random.choice(corpus[TextKind.WORDS]).removesuffix("'s")


def corpus_line(corpus: Corpus, kind: TextKind) -> str:
    text = random.choice(corpus[kind])
    text = re.sub(r"%(\d\$)?[-#\d.*]*[lhz]*[sdiuxfmp]", lambda it: placeholder(it, corpus), text)
    if kind is TextKind.PATHS and chance(0.4):
        host = random.choice((f"{word(corpus)}.com", codes.dotted()))
        return random.choice(("C:" + text.replace("/", "\\"), f"https://{host}{text}"))
    return weighted_choice({text: 82, text.upper(): 7, string.capwords(text): 11})


def words_and_codes(corpus: Corpus) -> str:
    text = ""
    for _ in range(random.randint(1, 9)):
        part = codes.code() if chance(0.55) else word(corpus)
        if chance(0.4):
            part = random.choice(RARE_BRACKETS if chance(0.25) else BRACKETS).format(part)
        text += part + random.choice(" " * 14 + "=_/-.:@+\\|")
    return text[:-1]


def console_line(corpus: Corpus) -> str:
    user = random.choice(("root", word(corpus).lower()))
    host = word(corpus).lower()
    directory = random.choice(("~", "~", "/", f"~/{word(corpus)}"))
    prefix = random.choice(
        (
            f"{codes.uptime()} ",
            f"{codes.uptime()} {host}{codes.number()[:1]}: ",
            f"{codes.uptime()}  {host}_{user}+0x{codes.hex_digits(1, 3).lower()}/0x",
            f"[{user}@{host} {directory}]{random.choice('#$')} ",
            f"{user}@{host}:{directory}{random.choice('#$')} ",
            f"{codes.date()} {codes.clock()} {host}[{codes.number()}]: ",
            random.choice(("[  OK  ] ", "[FAILED] ", "* ", "# ", "$ ", "> ", "C:\\>", "- ")),
            f"{random.randint(0, 20)}{random.choice(').:')} ",
            codes.letters(random.choice("=-*#._"), 2, 12) + " ",
        )
    )
    return prefix + (
        corpus_line(corpus, TextKind.MESSAGES) if chance(0.6) else words_and_codes(corpus)
    )


def random_characters() -> str:
    pool = SIGNS_AND_LATIN + string.ascii_letters * 2 + string.punctuation * 2
    return " ".join(codes.letters(pool, 1, 7) for _ in range(random.randint(1, 6)))


def sentence(corpus: Corpus, language: TextKind, is_console: bool) -> str:
    generators: dict[Callable[[], str], float] = {
        lambda: corpus_line(corpus, language): 55 if language is TextKind.ENGLISH else 160,
        lambda: words_and_codes(corpus): 30 if is_console else 22,
        lambda: console_line(corpus): 30 if is_console else 3,
        lambda: corpus_line(corpus, TextKind.MESSAGES): 6,
        lambda: corpus_line(corpus, TextKind.CODE): 12 if is_console else 5,
        lambda: corpus_line(corpus, TextKind.PATHS): 5,
        random_characters: 3,
    }
    text = weighted_choice(generators)()
    return with_digits(text) if chance(0.08) else text


def with_digits(text: str) -> str:
    """Puts digits into words, so that the reader does not learn to read a 1 between letters as an
    l.
    """
    return "".join(LOOK_ALIKES.get(it, it) if chance(0.5) else it for it in text)


def caption(text: str) -> str:
    """Returns a few words of the text, as on a button or in a menu."""
    if chance(0.1):  # This imitates a calendar day, a line number or a key.
        return random.choice((codes.number()[:2], codes.letters(string.ascii_uppercase, 1, 2)))
    words = text.split() or ["OK"]
    first = 0 if chance(0.6) else random.randrange(len(words))
    text = " ".join(words[first : first + random.randint(1, 3)])
    return text[0].upper() + text[1:] if chance(0.5) else text
