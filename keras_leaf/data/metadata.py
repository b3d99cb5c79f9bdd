"""The user's own columns for each photo, such as treatment, block and date."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from keras_leaf.console import counted, say, some_of
from keras_leaf.data.samples import name_key
from keras_leaf.data.tables import ByFile, read_table
from keras_leaf.errors import InputError, suggestion

SCALE = "pixels_per_mm"


@dataclass
class Metadata:
    columns: list[str] = field(default_factory=list)
    rows: dict[Path, dict[str, str]] = field(default_factory=dict)
    pixels_per_mm: dict[Path, float] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path, photos: Sequence[Path], taken: Sequence[str]) -> Metadata:
        """Join a table to photos by its `file` column. `taken` are the names that its columns must not have."""
        table = [row for row in read_table(path, ["file"]) if row["file"]]
        joined = cls([column for column in (table[0] if table else ()) if column != "file"])
        if clash := [column for column in joined.columns if column in taken]:
            raise InputError(f"{path}: results.csv has a column '{clash[0]}' too. Rename yours.")
        scale = next((column for column in joined.columns if name_key(column) == name_key(SCALE)), None)
        by_file, owners = ByFile((row["file"], row) for row in table), dict[str, Path]()
        for photo in photos:
            if not (rows := by_file.matches(photo)):
                continue
            row = rows[0]
            if any(other != row for other in rows):
                raise InputError(
                    f"{path}: {len(rows)} different rows fit {photo}. Keep one, or add the folder to 'file'."
                )
            if (owner := owners.setdefault(row["file"], photo)) != photo:
                raise InputError(f"{path}: '{row['file']}' fits both {owner} and {photo}. Add the folder to 'file'.")
            joined.rows[photo] = {column: row[column] for column in joined.columns}
            if scale and row[scale]:
                joined.pixels_per_mm[photo] = _scale(row[scale], f"{path}, row '{row['file']}'")
        if not joined.rows:
            raise InputError(
                f"{path}: its 'file' column names none of the photos. Write names such as {photos[0].name}."
            )
        if missing := [str(photo) for photo in photos if photo not in joined.rows]:
            say(f"{path} has no row for {counted(len(missing), 'photo')}: {some_of(missing)}.")
        return joined

    def grouping(self, group_by: str | Sequence[str]) -> list[str]:
        one = isinstance(group_by, str) and group_by in self.columns
        names = group_by.split(",") if isinstance(group_by, str) and not one else [group_by] if one else group_by
        names = [str(name).strip() for name in names]
        for name in names:
            if name not in self.columns:
                advice = suggestion(name, self.columns) if self.columns else "Add --metadata with that column."
                raise InputError(f"--group-by: there is no column '{name}'. {advice}")
        return names


def _scale(text: str, place: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"{place}: the comma in {SCALE} '{text}' could mark decimals or thousands. Use a point.")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise InputError(f"{place}: {SCALE} is '{text}'. Write a number above 0, without a unit.")
    return value
