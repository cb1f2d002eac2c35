"""Collects real interface strings, log messages, code and paths."""

import gettext
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path

from .alphabet import DRAWABLE


class TextKind(Enum):
    ENGLISH = auto()
    LATIN = auto()
    CYRILLIC = auto()
    FOREIGN = auto()
    MESSAGES = auto()
    CODE = auto()
    PATHS = auto()
    WORDS = auto()


Corpus = dict[TextKind, list[str]]

LOCALES = {
    TextKind.LATIN: "de fr es it pt pt_BR nl pl cs sv da nb fi hu tr ro",
    TextKind.CYRILLIC: "ru uk bg",
    TextKind.FOREIGN: "ja zh_CN zh_TW ko ar he th hi el vi lt",
}
MAX_LINES = 90_000
MAX_LENGTH = 130


def translations(root: Path, locale: str) -> Iterator[tuple[str, str]]:
    for path in sorted((root / "usr/share/locale" / locale).rglob("*.mo")):
        if path.is_file():
            with path.open("rb") as file:
                catalog = vars(gettext.GNUTranslations(file))["_catalog"]
            for english, other in catalog.items():
                if isinstance(english, str) and english:
                    # A context comes before the \x04, and an underscore marks an access key.
                    yield english.split("\x04")[-1].replace("_", ""), other.replace("_", "")


def messages(root: Path) -> Iterator[str]:
    """Yields the log messages inside programs and libraries."""
    for pattern in ("bin/*", "sbin/*", "systemd/systemd*", "*.so*"):
        for path in sorted(root.rglob(pattern)):
            if path.is_file() and not path.is_symlink():
                found = re.findall(rb"(?<=[\0\1])[ -~]{12,120}(?=\n?\0)", path.read_bytes())
                texts = [it.decode() for it in found if re.search(rb"[a-z]{3} [a-z%]{2}", it)]
                yield from random.sample(texts, min(len(texts), 1500))


def code(root: Path) -> Iterator[str]:
    standard_library = Path(gettext.__file__).parent
    for pattern in ("*.py", "*.sh", "*.conf", "*.service", "*.rules", "*.xml", "*.cfg"):
        for path in sorted([*root.rglob(pattern), *standard_library.glob(pattern)]):
            if path.is_file():
                yield from path.read_text(errors="ignore").splitlines()[:400]


def load(root: Path) -> Corpus:
    found: dict[TextKind, set[str]] = defaultdict(set)
    for kind, locales in LOCALES.items():
        for locale in locales.split():
            for english, other in translations(root, locale):
                found[TextKind.ENGLISH].update(english.splitlines())
                found[kind].update(other.splitlines())
    found[TextKind.MESSAGES].update(messages(root))
    found[TextKind.CODE].update(code(root))
    paths = (it.relative_to(root) for it in root.rglob("*") if "icons" not in it.parts)
    found[TextKind.PATHS].update(f"/{it}" for it in paths)
    found[TextKind.WORDS].update((root / "usr/share/dict/american-english").read_text().split())

    def usable(kind: TextKind, line: str) -> bool:
        is_foreign = not set(line) <= DRAWABLE
        fits = 0 < len(line) < MAX_LENGTH and line.isprintable()
        return fits and is_foreign == (kind is TextKind.FOREIGN)

    corpus = {}
    for kind, lines in found.items():
        kept = sorted({line.strip() for line in lines if usable(kind, line.strip())})
        corpus[kind] = random.sample(kept, min(MAX_LINES, len(kept)))
    return corpus
