"""Checks what the tests saw us send to hosted providers against those providers' own SDK types.

Usage: check_frames.py FOLDER, where the folder holds openai.jsonl and gemini.jsonl.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

from google.genai.types import LiveClientMessage
from openai.types.realtime import RealtimeClientEvent
from pydantic import BaseModel, TypeAdapter

OPENAI_EVENT: TypeAdapter[RealtimeClientEvent] = TypeAdapter(RealtimeClientEvent)


def unknown_fields(value: object) -> Iterator[str]:
    """OpenAI's types keep what they do not know, where Google's refuse it."""
    if isinstance(value, BaseModel):
        yield from value.model_extra or ()
        value = [getattr(value, name) for name in type(value).model_fields]
    if isinstance(value, list):
        for item in value:
            yield from unknown_fields(item)


def check(file: Path, parse: Callable[[str], object]) -> bool:
    frames = sorted(set(file.read_text().splitlines()))
    faults = 0
    for frame in frames:
        try:
            if unknown := list(unknown_fields(parse(frame))):
                raise ValueError(f"unknown fields: {unknown}")
        except (ValueError, UserWarning) as error:
            print(f"{file.name}: {frame[:200]}\n{error}\n", file=sys.stderr)
            faults += 1
    print(f"{file.name}: {len(frames) - faults} of {len(frames)} frames fit the SDK's types")
    return bool(frames) and not faults


def main(folder: Path) -> int:
    # Google's enums only warn of a value that they do not know.
    warnings.simplefilter("error", UserWarning)
    openai_fits = check(folder / "openai.jsonl", OPENAI_EVENT.validate_json)
    gemini_fits = check(folder / "gemini.jsonl", LiveClientMessage.model_validate_json)
    return 0 if openai_fits and gemini_fits else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
