"""report.html: one file that works offline."""

import base64
import io
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from keras_leaf.data.photos import Source
from keras_leaf.files import whole
from keras_leaf.inference.predictor import Result
from keras_leaf.reports.report import Report, Verdict
from keras_leaf.reports.wording import readable

WORDS_OF_STATUS = {"uncertain": "uncertain", "unreadable": "unreadable", "no_leaf": "no leaf", "ok": "ok"}  # as shown
PIXELS_IN_ALL = 2000 * 320**2  # pictures shrink as their number grows, to keep the file near 40 MB
LARGEST_SIDE, SMALLEST_SIDE = 640, 160
MOST_DETAILS = 30


@dataclass
class Entry:
    name: str
    status: str
    reason: str
    verdict: Verdict
    picture: str = ""  # a JPEG in base 64
    size: tuple[int, int] = (0, 0)


def entry_for(report: Report, photo: Source, name: str, result: Result, photos: int) -> Entry:
    if result.status == "unreadable":
        return Entry(name, result.status, result.reason, Verdict("Unreadable"))
    side = round(min(max((PIXELS_IN_ALL / photos) ** 0.5, SMALLEST_SIDE), LARGEST_SIDE))
    image, file = report.overlay(photo, result, side), io.BytesIO()
    image.save(file, "JPEG", quality=60)
    picture = base64.b64encode(file.getvalue()).decode()
    return Entry(name, result.status, result.reason, report.verdict(result), picture, image.size)


def write_page(report: Report, entries: Sequence[Entry], target: Path) -> None:
    import jinja2

    order = list(WORDS_OF_STATUS)
    entries = sorted(entries, key=lambda entry: (order.index(entry.status), not entry.verdict.guesses))
    names = sorted({name for entry in entries for name in (*entry.verdict.findings, *entry.verdict.guesses)})
    totals: dict[str, Counter[str]] = {name: Counter() for name in names}
    folders: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        folders[str(PurePosixPath(entry.name).parent)].append(entry)
        for name in entry.verdict.findings:
            totals[name]["ok"] += 1
        for name in entry.verdict.guesses:
            totals[name]["uncertain"] += 1
        for name in set(entry.verdict.findings):
            totals[name]["photos"] += 1

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("keras_leaf", "reports"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    parts = environment.get_template("page.html").generate(
        entries=entries,
        statuses=Counter(entry.status for entry in entries),
        words=WORDS_OF_STATUS,
        finding_name=report.finding_name,
        number_of={name: number for number, name in enumerate(names)},
        totals=sorted(totals.items(), key=lambda item: -item[1]["ok"]),
        folders=[_folder_row(name, own) for name, own in sorted(folders.items())],
        models=[_about(model) for model in report.predictor.models],
        notes=report.notes(),
        most_details=MOST_DETAILS,
    )
    with whole(target) as path, path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(parts)


def _folder_row(name: str, entries: Sequence[Entry]) -> dict[str, Any]:
    findings = Counter(name for entry in entries for name in entry.verdict.findings)
    not_ok = sum(entry.status != "ok" for entry in entries)
    return {"name": name, "photos": len(entries), "not_ok": not_ok, "findings": findings.most_common()}


def _about(model: Any) -> dict[str, Any]:
    name = model.path.parent.resolve().name if model.path.stem == "model" else model.path.name
    return {"name": name, "card": model.card, "classes": ", ".join(map(readable, model.card.label_names))}
