"""summary.csv: a trial's figures for each folder or treatment."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from keras_leaf.scoring.confusion import mean_of_known, ratio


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
    return {
        "leaves": len(leaves),
        "uncertain": sum(row["status"] == "uncertain" for row in leaves),
        "not_measured": len(rows) - len(leaves),
        "incidence_percent": ratio(100 * sum(row["lesion_count"] > 0 for row in leaves), len(leaves)),
        "mean_percent_of_leaf": mean_of_known(row["percent_of_leaf"] for row in leaves),
        "mean_percent_of_image": mean_of_known(row["percent_of_image"] for row in leaves),
        "disease_index": mean_of_known(100 * row["grade"] / top_grade for row in leaves if row["grade"] is not None),
    }
