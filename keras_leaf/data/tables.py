"""CSV files that spreadsheets save and open safely."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any
from unicodedata import normalize

from keras_leaf.errors import InputError
from keras_leaf.files import read_text, whole

Row = Mapping[str, Any]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def read_table(path: Path, required: Sequence[str]) -> list[dict[str, str]]:
    """Read rows by column name. The header is the first line that has the required columns, in any letter case."""
    text = read_text(path)
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                names = [name.lower() if name.lower() in required else name for name in map(str.strip, cells)]
                if set(required) <= set(names):
                    return list(_rows(path, reader, names))
        except csv.Error:
            continue
    raise InputError(f"{path}: not a table with the columns {', '.join(required)}. Check its header and quotes.")


def _rows(path: Path, reader: Any, names: list[str]) -> Iterator[dict[str, str]]:
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path}: two columns are called '{repeated[0]}'. Rename one.")
    for line in reader:
        cells = [_unguarded(cell.strip()) for cell in line]
        if any(cells[len(names) :]):
            raise InputError(f"{path}, line {reader.line_num}: more cells than columns. Quote text that has commas.")
        if any(cells):
            cells += [""] * len(names)
            yield {name: cell for name, cell in zip(names, cells, strict=False) if name}


@contextmanager
def table_writer(path: Path, columns: Sequence[str]) -> Iterator[Any]:
    """Yield a function that writes one row at once. The byte-order mark makes Excel read UTF-8."""
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="", buffering=1) as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        yield lambda row: writer.writerow([_cell(row.get(column)) for column in columns])


def write_table(target: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    with whole(target) as path, table_writer(path, columns) as write:
        for row in rows:
            write(row)


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return round(value, 6)
    if isinstance(value, str) and value.startswith(FORMULA_STARTS):
        is_number = value[0] in "+-" and value[1:].replace(".", "", 1).isdigit()
        return value if is_number else f"'{value}"
    return value


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


class ByFile[Value]:
    """Values that a table gives to files, by name alone or by any longer end of the path."""

    def __init__(self, entries: Iterable[tuple[str, Value]]) -> None:
        self._by_name: dict[str, list[tuple[tuple[str, ...], Value]]] = {}
        for file, value in entries:
            if parts := path_parts(file):
                self._by_name.setdefault(parts[-1], []).append((parts, value))

    def matches(self, file: Path) -> list[Value]:
        """The values of the rows that share the longest end with this path."""
        parts = path_parts(file.absolute().as_posix())
        rows = self._by_name.get(parts[-1]) or self._by_name.get(PurePosixPath(parts[-1]).stem, [])
        shared = [_shared_end(parts[:-1], row[:-1]) for row, _ in rows]
        # A row for another folder's file of the same name is no match, unless it is a path from another machine.
        fitting = [
            (count, value)
            for count, (row, value) in zip(shared, rows, strict=True)
            if count == len(row) - 1 or (count and (row[0] == "/" or ":" in row[0]))
        ]
        longest = max((count for count, _ in fitting), default=0)
        return [value for count, value in fitting if count == longest]


def path_parts(file: str) -> tuple[str, ...]:
    """Spelt the same whichever system wrote the path."""
    parts = PurePosixPath(normalize("NFKC", file).casefold().replace("\\", "/")).parts
    return tuple(part for part in parts if part != "..")


def _shared_end(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = list(zip(reversed(first), reversed(second), strict=False))
    return next((index for index, (a, b) in enumerate(pairs) if a != b), len(pairs))
