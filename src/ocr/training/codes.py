"""Generates numbers, addresses and identifiers, which no dictionary can predict."""

import random
import string
from collections.abc import Callable

from .sampling import chance, weighted_choice

UNITS = ("%", "KB", "MB", "GB", "TB", "MiB", "GiB", "kB/s", "ms", "s", "MHz", "GHz", "V", "°C")
UNITS_OF_ONE_LETTER = "BkKMG"


def letters(pool: str, minimum: int, maximum: int) -> str:
    return "".join(random.choices(pool, k=random.randint(minimum, maximum)))


def number() -> str:
    return letters("00011" + string.digits, 1, random.choice((1, 2, 3, 5, 8)))


def hex_digits(minimum: int, maximum: int) -> str:
    """Addresses have long runs of 0 and f, which are easy to miscount."""
    pool = "0123456789abcdef" + random.choice(("", "00", "0" * 30, "0f" * 12, "abcdef11" * 4))
    digits = letters(pool, minimum, maximum)
    return digits.upper() if chance(0.4) else digits


def dotted() -> str:
    parts = ".".join(number()[:3] for _ in range(random.randint(2, 4)))
    return parts + random.choice(("", "", f":{number()}", f"-{number()}", f"/{number()[:2]}"))


def grouped_hex() -> str:
    widths = random.choice(([2] * random.randint(2, 6), [8, 4, 4, 4, 12], [4, 4], [4, 2, 2]))
    digits = random.choice(":-").join(hex_digits(width, width) for width in widths)
    return digits.upper() if chance(0.4) else digits.lower()


def clock() -> str:
    parts = (f"{random.randrange(60):02}" for _ in range(random.randint(2, 3)))
    return random.choice("::/-.").join(parts)


def date() -> str:
    return f"{random.randint(1990, 2035)}-{random.randint(1, 12):02}-{random.randint(1, 31):02}"


def quantity() -> str:
    amount = number()[:4] + random.choice(("", "", f".{number()[:2]}", f",{number()[:3]}"))
    return amount + random.choice(("", " ")) + random.choice((*UNITS, *UNITS_OF_ONE_LETTER))


def uptime() -> str:
    return f"[{random.expovariate(0.1):12.6f}]"


def version() -> str:
    tail = letters(string.ascii_lowercase, 1, 4) + number()[:2]
    machine = random.choice(("", "", ".x86_64", "-amd64", "_arm64", ".noarch", ".i686"))
    return random.choice(("", "", "v")) + dotted() + random.choice("~+-._") + tail + machine


GENERATORS: dict[Callable[[], str], float] = {
    number: 4,
    dotted: 2,
    grouped_hex: 1.5,
    clock: 1,
    date: 1,
    quantity: 1.5,
    uptime: 0.3,
    version: 1,
    lambda: "0x" + hex_digits(1, random.choice((4, 8, 16))): 2,
    lambda: hex_digits(4, 24): 1.5,
    lambda: letters("aabccdeeff1110" + string.digits, 6, 12): 2.5,
    lambda: letters(string.ascii_uppercase + string.digits * 2, 2, 12): 2,
    lambda: letters(string.ascii_letters + string.digits, 3, 14): 0.6,
    lambda: letters("0O8B5S1I2Z6GDQ", 4, 10): 0.3,
    lambda: random.choice("$€£#vF") + number()[:4]: 1,
    lambda: letters(string.ascii_uppercase, 2, 5): 2,
    lambda: letters(string.ascii_lowercase, 1, 5) + number()[:3]: 2,
}


def code() -> str:
    return weighted_choice(GENERATORS)()
