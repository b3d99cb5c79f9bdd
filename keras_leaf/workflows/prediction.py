"""Predict and diagnose: photos in; results.csv, and masks, overlays, a report and a summary, out."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from keras_leaf.console import counted, say, some_of
from keras_leaf.data.metadata import Metadata
from keras_leaf.data.outlines.coco_writer import Annotation, CocoWriter
from keras_leaf.data.photos import Size, Source
from keras_leaf.data.tables import table_writer, write_table
from keras_leaf.errors import InputError
from keras_leaf.files import PathName
from keras_leaf.inference.loading import ModelName, load
from keras_leaf.inference.predictor import Photos, Predictor, listed
from keras_leaf.parallel import parallel_map
from keras_leaf.reports.overlays import canvas
from keras_leaf.reports.page import Entry, entry_for, write_page
from keras_leaf.reports.report import Report, report_for
from keras_leaf.reports.summary import SUMMARY_COLUMNS
from keras_leaf.workflows.results_folder import claim, say_stale, write_picture


def predict_to_folder(model: ModelName, photos: Photos, out: PathName, **options: Any) -> Counter[str]:
    """Write the results, and return how many photos have each status. `options` are those of the command."""
    return _write_results(load(model), photos, Path(out), **options)


def diagnose_to_folder(photos: Photos, out: PathName, **options: Any) -> Counter[str]:
    """As `predict_to_folder`, for the two steps."""
    from keras_leaf.inference.diagnosis import Diagnoser

    models = {name: options.pop(name) for name in ("finder", "classifier", "lesions") if name in options}
    return _write_results(Diagnoser(**models), photos, Path(out), **options)


@dataclass
class Outcome:
    """What is kept of a photo's result, once its pictures are written."""

    status: str
    rows: list[dict[str, Any]]
    instances: tuple[Size, list[Annotation]] | None = None
    entry: Entry | None = None
    pictures: Sequence[Path] = ()


def _write_results(
    predictor: Predictor,
    photos: Photos,
    folder: Path,
    *,
    overlays: bool = False,
    report: bool = False,
    metadata: PathName | None = None,
    group_by: str | Sequence[str] = (),
    **options: Any,
) -> Counter[str]:
    predictor, masks = predictor.with_options(**options), bool(options.get("masks"))
    paths = _photo_files(photos)
    own_columns = ["file", "status", "reason", *predictor.columns, "lesion_mm2", "leaf_mm2"]
    table = Metadata.read(Path(metadata), paths, own_columns) if metadata else Metadata()
    shown = report_for(predictor)
    if (overlays or report) and shown.measures:
        predictor = predictor.with_options(masks=True)
    # The table's scale goes before the option's.
    scales = table.pixels_per_mm if shown.measures else {}
    scaled = {scale: predictor.with_options(pixels_per_mm=scale) for scale in set(scales.values())}
    columns = next(iter(scaled.values()), predictor).columns
    grouping = table.grouping(group_by)
    if clash := set(grouping) & set(SUMMARY_COLUMNS):
        raise InputError(f"{metadata}: summary.csv has a column '{clash.pop()}' too. Rename yours.")
    if grouping and not shown.measures:
        raise InputError(f"{predictor.path}: a '{predictor.card.task}' model writes no summary. Leave out --group-by.")
    predictor.announce()
    for note in shown.notes():
        say(note)

    wanted = {"summary.csv": shown.measures, "instances.json": masks, "report.html": report}
    wanted |= {"results.csv": True, "masks": masks and shown.has_mask, "overlays": overlays}
    claim(folder, [name for name, is_wanted in wanted.items() if is_wanted])
    root = os.path.commonpath({os.path.abspath(path.parent) for path in paths}) if masks or overlays or report else ""

    def process(path: Path) -> Outcome:
        result = (scaled[scales[path]] if path in scales else predictor).predict_one(path)
        extra = dict.fromkeys(table.columns, "") | table.rows.get(path, {})
        outcome = Outcome(result.status, [row | extra for row in result.rows()])
        name = Path(os.path.relpath(path, root)).as_posix() if root else ""
        photo: Source = path
        if result.status != "unreadable":
            if overlays and report:  # one decode for both
                photo = np.asarray(canvas(path, shown.long_side))
            outcome.pictures = _write_pictures(shown, photo, result, folder, name, masks, overlays)
            if masks and (annotations := shown.instances(result)) is not None:
                outcome.instances = result.size, annotations
        outcome.entry = entry_for(shown, photo, name, result, len(paths)) if report else None
        return outcome

    statuses: Counter[str] = Counter()
    pictures: set[Path] = set()
    rows, entries, coco = [], [], CocoWriter(predictor.card.label_names)
    partial = folder / "results.partial.csv"  # an interrupted run leaves its rows here
    with table_writer(partial, ["file", "status", "reason", *columns, *table.columns]) as write:
        for path, outcome in zip(paths, parallel_map(process, paths, "Predicting"), strict=True):
            statuses[outcome.status] += 1
            pictures.update(outcome.pictures)
            rows += outcome.rows if shown.measures else []
            entries += [outcome.entry] if outcome.entry else []
            if outcome.instances:
                coco.add(str(path), *outcome.instances)
            for row in outcome.rows:
                write(row)
    partial.replace(folder / "results.csv")
    if summary := shown.summarise(rows, grouping):
        write_table(folder / "summary.csv", list(summary[0]), summary)
    if coco.images:
        coco.write(folder / "instances.json")
    tally = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    say(f"Wrote {folder / 'results.csv'} for {counted(len(paths), 'photo')}: {tally}.")
    written = {"instances.json": coco.images, "summary.csv": summary, "report.html": report}
    say_stale(folder, [name for name, content in written.items() if not content], pictures)
    if report:
        write_page(shown, entries, folder / "report.html")
        say(f"Open {folder / 'report.html'} in a browser.")
    return statuses


def _write_pictures(
    shown: Report, photo: Source, result: Any, folder: Path, name: str, masks: bool, overlays: bool
) -> list[Path]:
    written = []
    if masks and (mask := shown.mask(result)):
        written.append(write_picture(mask, folder / "masks", name, ".png", compress_level=1))
    if overlays:
        overlay = shown.overlay(photo, result, shown.long_side)
        written.append(write_picture(overlay, folder / "overlays", name, ".jpg", quality=85))
    return written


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
