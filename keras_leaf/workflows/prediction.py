"""Predict: photos in; results.csv, and masks, overlays and a summary, out."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from keras_leaf.console import counted, say, some_of
from keras_leaf.data.metadata import Metadata
from keras_leaf.data.tables import table_writer, write_table
from keras_leaf.errors import InputError
from keras_leaf.files import make_output_folder, whole
from keras_leaf.inference.loading import ModelName, load
from keras_leaf.inference.predictor import Photos, listed
from keras_leaf.parallel import parallel_map
from keras_leaf.reports.report import report_for
from keras_leaf.reports.summary import SUMMARY_COLUMNS


def predict_to_folder(
    model: ModelName,
    photos: Photos,
    out: str | os.PathLike[str],
    *,
    overlays: bool = False,
    metadata: str | os.PathLike[str] | None = None,
    group_by: str | Sequence[str] = (),
    **options: Any,
) -> Counter[str]:
    """Write the results, and return how many photos have each status. `options` are those of `predict`."""
    folder, predictor = Path(out), load(model).with_options(**options)
    paths = _photo_files(photos)
    own_columns = ["file", "status", "reason", *predictor.columns, "lesion_mm2", "leaf_mm2"]
    table = Metadata.read(Path(metadata), paths, own_columns) if metadata else Metadata()
    report = report_for(predictor)
    if overlays and report.has_masks:
        predictor = predictor.with_options(masks=True)
    # The table's scale goes before the option's.
    scales = table.pixels_per_mm if report.has_masks else {}
    scaled = {scale: predictor.with_options(pixels_per_mm=scale) for scale in set(scales.values())}
    columns = next(iter(scaled.values()), predictor).columns
    grouping = table.grouping(group_by)
    if clash := set(grouping) & set(SUMMARY_COLUMNS):
        raise InputError(f"{metadata}: summary.csv has a column '{clash.pop()}' too. Rename yours.")
    if grouping and not report.has_masks:
        raise InputError(f"{model}: a '{predictor.card.task}' model writes no summary. Leave out --group-by.")
    say(f"Model: {predictor.path}" + ("" if predictor.card.finished else " (from an unfinished run)"))
    for note in report.notes():
        say(note)

    make_output_folder(folder)
    pictures = [name for name, wanted in (("masks", options.get("masks")), ("overlays", overlays)) if wanted]
    for name in pictures:
        make_output_folder(folder / name)
    root = Path(os.path.commonpath([os.path.abspath(path.parent) for path in paths])) if pictures else Path()

    def process(path: Path) -> tuple[str, list[dict[str, Any]]]:
        result = (scaled[scales[path]] if path in scales else predictor).predict_one(path)
        for kind in pictures if result.status != "unreadable" else ():
            name = Path(os.path.abspath(path)).relative_to(root)
            with whole(folder / kind / f"{name}.{'png' if kind == 'masks' else 'jpg'}") as target:
                if kind == "masks":
                    report.mask(result).save(target, compress_level=1)
                else:
                    report.overlay(path, result).save(target, quality=85)
        return result.status, [
            row | dict.fromkeys(table.columns, "") | table.rows.get(path, {}) for row in result.rows()
        ]

    statuses: Counter[str] = Counter()
    kept = []
    partial = folder / "results.partial.csv"  # an interrupted run leaves its rows here
    with table_writer(partial, ["file", "status", "reason", *columns, *table.columns]) as write:
        for status, rows in parallel_map(process, paths, "Predicting"):
            statuses[status] += 1
            kept += rows if report.has_masks else []
            for row in rows:
                write(row)
    partial.replace(folder / "results.csv")
    if summary := report.summarise(kept, grouping):
        write_table(folder / "summary.csv", list(summary[0]), summary)
    tally = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    say(f"Wrote {folder / 'results.csv'} for {counted(len(paths), 'photo')}: {tally}.")
    return statuses


def _photo_files(photos: Photos) -> list[Path]:
    """Each file once, however many of the arguments lead to it."""
    found = listed(photos)
    files = [path for path in found if isinstance(path, Path)]
    if len(files) < len(found):
        raise InputError("Arrays have no file names to write results for. Use keras_leaf.load(model).predict(arrays).")
    if not files:
        named = [photos] if isinstance(photos, str | os.PathLike) else photos
        raise InputError(f"{some_of(list(map(str, named)))}: no photos found. Give image files, or folders of them.")
    return list({os.path.abspath(path): path for path in files}.values())
