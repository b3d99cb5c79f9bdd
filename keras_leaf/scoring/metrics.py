"""A model's scores on a set of photos."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Figure:
    key: str
    name: str
    is_share: bool


class Metrics(dict[str, Any]):
    """What metrics.json holds. The `figures`, and each entry under "classes", are also printed."""

    def __init__(self, **entries: Any) -> None:
        super().__init__(entries)
        self.figures: list[Figure] = []

    def add(self, key: str, name: str, value: float | None, *, is_share: bool = True) -> None:
        """A figure for metrics.json, the card and the table, which prints a share as a percentage.

        Its 95% interval, if it has one, is the entry `KEY_interval`.
        """
        self[key] = None if value is None else float(value)
        self.figures.append(Figure(key, name, is_share))
