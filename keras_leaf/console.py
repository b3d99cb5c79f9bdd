"""Messages go to standard output, and progress bars to standard error."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any


def say(message: str) -> None:
    print(message, flush=True)


def progress_bar(description: str, total: int, unit: str = "photo", items: Iterable[Any] | None = None) -> Any:
    """A bar with the time left. It shows on a terminal only, and only once the work has taken a second."""
    from tqdm import tqdm

    return tqdm(items, description, total, leave=False, unit=unit, disable=None, delay=1)


def with_progress[Item](items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    return iter(progress_bar(description, total, items=items) if total > 1 else items)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('x') else 's'}"


def some_of(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def text_table(rows: Sequence[Sequence[str]]) -> str:
    """Align the first column left and the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)] for row in rows)
    return "\n".join("  ".join(line) for line in lines)
