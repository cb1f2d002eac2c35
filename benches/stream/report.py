"""Prints Markdown tables."""

from collections.abc import Mapping, Sequence


def table(rows: Sequence[Mapping[str, object]]) -> None:
    """The keys of the first row are the headings. A row may leave some out."""
    headings = list(rows[0])
    print(f"\n| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}")
    for row in rows:
        print(f"| {' | '.join(str(row.get(it, '')) for it in headings)} |", flush=True)
