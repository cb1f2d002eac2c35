"""Runs the parts that are named, and prints their figures as Markdown tables."""

import argparse
import os
from pathlib import Path

from . import cost, messages, real_model, tokens
from .recordings import Recordings

PARTS = {
    "messages": messages.measure,
    "stream": cost.measure,
    # These run under `host/kit exec`.
    "tokens": tokens.measure,
    "cache": real_model.measure_cache,
    "answers": real_model.measure_answers,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["record", *PARTS], help="`record` only fills the cache")
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--length", type=float, default=1.0, help="the share of the full length, from 0.2 to 1")
    options = parser.parse_args()
    if not 0.2 <= options.length <= 1:
        parser.error("the length must be from 0.2 to 1")
    if set(options.parts) & set(PARTS) and not os.access(options.binary, os.X_OK):
        parser.error(f"there is no program at {options.binary}")

    recordings = Recordings(options.cache.resolve(), options.seed, options.length)
    print(f"Seed {options.seed}, {options.length:.0%} of the full length, {os.cpu_count()} cores.")
    for part in options.parts:
        if part == "record":
            recordings.record_all()
        else:
            PARTS[part](options.binary.resolve(), recordings)


if __name__ == "__main__":
    main()
