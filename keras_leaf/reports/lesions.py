"""How a lesion model's results are shown."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import cv2
import numpy as np
from PIL import Image

from keras_leaf.console import counted
from keras_leaf.data.outlines.masks import resize_mask
from keras_leaf.data.photos import Source
from keras_leaf.inference.lesions import NO_LEAF_CLASS, Leaf, LesionModel, Lesions
from keras_leaf.inference.predictor import Evaluation
from keras_leaf.inference.severity import Severity
from keras_leaf.reports.overlays import canvas, write_on
from keras_leaf.reports.plots import figure, plot_confusion, plot_sheet
from keras_leaf.reports.report import Report, Verdict
from keras_leaf.reports.summary import summarise_severity
from keras_leaf.reports.wording import class_table, figure_table, percent
from keras_leaf.scoring.metrics import Metrics

LEAF_COLOUR, LEAF_OUTLINE = (0, 176, 0), (0, 200, 255)
LESION_COLOURS = [(255, 0, 0), (255, 0, 255), (0, 80, 255), (255, 160, 0), (255, 255, 0), (140, 60, 200)]
WORST_SHOWN = 6


class LesionReport(Report):
    plots = ("confusion.png", "severity.png", "mistakes.png")
    feature_layers: ClassVar[dict[str, str]] = {"cbam": "after CBAM", "aspp": "after ASPP"}
    measures = True
    has_mask = True
    finding_name = "grade"
    predictor: LesionModel

    def table(self, metrics: Metrics) -> str:
        grades = (
            f"{grade}: {percent(own['pixel_accuracy'])} ({own['photos']})" for grade, own in metrics["grades"].items()
        )
        return "\n".join(
            [
                class_table(metrics["classes"], hidden=["support", "f1"]),
                figure_table(metrics),
                f"Severity is {metrics['severity']}, on {counted(metrics['severity_photos'], 'photo')}.",
                f"Pixel accuracy by true grade (photos): {', '.join(grades)}",
            ]
        )

    def plot_evaluation(self, evaluation: Evaluation, title: str, out: Path) -> None:
        plot_confusion(
            evaluation.metrics["confusion"], self.card.label_names, f"{title}: pixels", out / "confusion.png"
        )
        share = evaluation.metrics["severity"]
        true, predicted = (np.array([row[key] or 0.0 for row in evaluation.rows]) for key in (f"true_{share}", share))
        with figure(out / "severity.png", 5, 5) as drawn:
            axes = drawn.subplots()
            axes.axline((0, 0), slope=1, color="grey", linestyle=":")
            axes.scatter(true, predicted, s=18, alpha=0.7)
            words = share.replace("_", " ")
            axes.set(
                xlabel=f"true {words}", ylabel=f"predicted {words}", title=f"{title}: {counted(len(true), 'photo')}"
            )
            axes.set_aspect("equal", "datalim")
        pictures, predictor = [], self.predictor.with_options(masks=True)
        for place in np.argsort(-abs(true - predicted))[:WORST_SHOWN]:
            sample = evaluation.samples[place]
            photo = sample.photo_bytes()
            mask = predictor.infer(photo).mask
            assert mask is not None
            truth = sample.annotation.paint((mask.shape[1], mask.shape[0]))
            for drawing, words in ((truth, f"true {true[place]:.2f}%"), (mask, f"predicted {predicted[place]:.2f}%")):
                picture = self.outlined(canvas(photo, 512), drawing, drawing > 0 if self.card.indexes("leaf") else None)
                pictures.append((np.asarray(picture), f"{sample.path.name[-30:]}: {words}"))
        plot_sheet(pictures, f"{title}: the largest errors of severity", out / "mistakes.png", columns=4)

    def overlay(self, source: Source, result: Lesions, long_side: int) -> Image.Image:
        assert result.mask is not None
        image = self.outlined(canvas(source, long_side), result.mask, result.leaf_mask)
        scale = image.width / result.mask.shape[1]
        for leaf in result.leaves:
            x, y, width, height = leaf.box
            text = f"{leaf.leaf}: {leaf.percent_of_leaf:.1f}%{' (cut off)' if leaf.cut_off else ''}"
            write_on(image, text, ((x + width / 2) * scale, (y + height / 2) * scale))
        if not result.leaves:
            write_on(image, result.reason if result.status == "no_leaf" else caption(result, result.status))
        return image

    def verdict(self, result: Lesions) -> Verdict:
        if result.status == "no_leaf":
            return Verdict("No leaf")

        def grades(status: str) -> list[str]:
            parts: Sequence[Leaf | Lesions] = result.leaves or [result]
            return ["ungraded" if own.grade is None else f"grade {own.grade}" for own in parts if own.status == status]

        details = [f"{leaf.leaf}: {caption(leaf, leaf.status)}" for leaf in result.leaves]
        return Verdict(caption(result, result.status), grades("ok"), grades("uncertain"), details)

    def mask(self, result: Lesions) -> Image.Image:
        assert result.mask is not None
        image = Image.fromarray(result.mask)
        image.putpalette([value for colour in self._colours() for value in colour])
        return image

    def notes(self) -> list[str]:
        ungraded = not self.predictor.knows_leaves and self.predictor.options.grade_on == "leaf"
        return [f"Note: {NO_LEAF_CLASS}."] if ungraded else []

    def summarise(self, rows: Sequence[dict[str, Any]], group_by: Sequence[str]) -> list[dict[str, Any]]:
        return summarise_severity(rows, group_by, len(self.predictor.options.limits) + 1)

    def _colours(self) -> list[tuple[int, int, int]]:
        fixed = [(0, 0, 0), *(LEAF_COLOUR for _ in self.card.indexes("leaf"))]
        # Past the list's end, the colours come round again a shade apart.
        rounds = (divmod(kind, len(LESION_COLOURS)) for kind in range(len(self.predictor.kinds)))
        lesions = [np.abs(np.subtract(LESION_COLOURS[place], 20 * lap)).tolist() for lap, place in rounds]
        return fixed + [(red, green, blue) for red, green, blue in lesions]

    def outlined(self, image: Image.Image, mask: np.ndarray, leaf: np.ndarray | None) -> Image.Image:
        pixels, mask, colours = np.array(image), resize_mask(mask, image.size), self._colours()
        regions = [] if leaf is None else [(resize_mask(leaf.view(np.uint8), image.size), LEAF_OUTLINE)]
        regions += [((mask == index).view(np.uint8), colours[index]) for index in self.predictor.kinds.values()]
        for region, colour in regions:
            outlines = cv2.findContours(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
            cv2.drawContours(pixels, outlines, -1, colour, max(1, max(image.size) // 700))
        return Image.fromarray(pixels)


def caption(severity: Severity, status: str) -> str:
    share, whole = severity.percent_of_leaf, "leaf"
    if share is None:
        share, whole = severity.percent_of_image, "image"
    parts = [f"{share:.1f}% of the {whole}", counted(severity.lesion_count or 0, "lesion")]
    parts += [] if severity.grade is None else [f"grade {severity.grade}"]
    return ", ".join(parts if status == "ok" else [*parts, status])


REPORT = LesionReport
