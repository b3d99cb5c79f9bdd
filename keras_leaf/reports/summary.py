"""summary.csv: a trial's figures for each folder or treatment."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from keras_leaf.scoring.confusion import mean_of_known, ratio

SUMMARY_COLUMNS = [
    "leaves",
    "uncertain",
    "not_measured",
    "incidence_percent",
    "mean_percent_of_leaf",
    "mean_percent_of_image",
    "disease_index",
]


def summarise_severity(rows: Sequence[dict[str, Any]], group_by: Sequence[str], top_grade: int) -> list[dict[str, Any]]:
    """Uncertain leaves stay in the means: leaving them out would favour the mild cases."""
    root = os.path.commonpath([os.path.abspath(Path(row["file"]).parent) for row in rows])
    groups = defaultdict(list)
    for row in rows:
        folder = Path(os.path.relpath(Path(row["file"]).parent, root)).as_posix()
        groups[tuple(row.get(column, "") for column in group_by) or (folder,)].append(row)
    return [
        dict(zip(group_by or ["folder"], key, strict=True)) | _figures(groups[key], top_grade) for key in sorted(groups)
    ]


def _figures(rows: Sequence[dict[str, Any]], top_grade: int) -> dict[str, Any]:
    leaves = [row for row in rows if row["status"] in ("ok", "uncertain")]
    # The paper's grades of the image start at 1, but a healthy leaf adds nothing to a disease index.
    grades = [row["grade"] if row["lesion_count"] else 0 for row in leaves if row["grade"] is not None]
    figures = [
        len(leaves),
        sum(row["status"] == "uncertain" for row in leaves),
        len(rows) - len(leaves),
        ratio(100 * sum(row["lesion_count"] > 0 for row in leaves), len(leaves)),
        mean_of_known(row["percent_of_leaf"] for row in leaves),
        mean_of_known(row["percent_of_image"] for row in leaves),
        mean_of_known(100 * grade / top_grade for grade in grades),
    ]
    return dict(zip(SUMMARY_COLUMNS, figures, strict=True))
