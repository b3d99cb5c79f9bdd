"""`split.csv`: what a model learnt from, so that `evaluate` never scores it."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from keras_leaf.data.samples import Sample
from keras_leaf.data.tables import read_table, write_table
from keras_leaf.errors import InputError

COLUMNS = ["file", "hash", "group", "split", "label", "fingerprint"]
FINGERPRINT = re.compile(r"([0-9a-f]{70})?")
EXCLUDED = "excluded"  # neither learnt from nor scored


def write_split(path: Path, samples: Iterable[Sample]) -> None:
    rows = dict.fromkeys(tuple(getattr(sample, column) for column in COLUMNS) for sample in samples)
    write_table(path, COLUMNS, (dict(zip(COLUMNS, row, strict=True)) for row in rows))


def read_split(path: Path) -> list[Sample]:
    samples = []
    for row in read_table(path, COLUMNS[:4]):
        if row["split"] not in ("train", "val", "test", EXCLUDED) or not row["hash"]:
            raise InputError(f"{path}: the row for {row['file']} needs a hash and a split of train, val or test.")
        if not FINGERPRINT.fullmatch(row.get("fingerprint", "")):
            raise InputError(f"{path}: the row for {row['file']} is damaged. Restore the file.")
        fields: dict[str, Any] = {column: row.get(column, "") for column in COLUMNS}
        fields["group"] = row["group"] or row["hash"]
        samples.append(Sample(path=Path(row["file"]), **fields))
    return samples
