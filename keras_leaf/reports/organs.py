"""How an organ model's results are shown."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from keras_leaf.data.outlines.coco_writer import Annotation, annotation
from keras_leaf.data.photos import Source
from keras_leaf.inference.organs import FoundOrgans, OrganModel
from keras_leaf.inference.predictor import Evaluation
from keras_leaf.reports.overlays import Mark, canvas, marked, write_on
from keras_leaf.reports.plots import figure, plot_sheet
from keras_leaf.reports.report import Report, Verdict
from keras_leaf.reports.wording import class_table, figure_table, readable
from keras_leaf.scoring.metrics import Metrics

WORST_SHOWN = 6


class OrganReport(Report):
    plots = ("precision.png", "mistakes.png")
    finding_name = "organ"
    predictor: OrganModel

    def table(self, metrics: Metrics) -> str:
        lines = [class_table(metrics["classes"]), figure_table(metrics)]
        lines.append(f"Precision, recall and IA are at scores of {metrics['min_score']:g} or more.")
        if metrics["mask_ap"] is None:
            lines.append("Mask AP and IA need an outline for every object.")
        return "\n".join(lines)

    def plot_evaluation(self, evaluation: Evaluation, title: str, out: Path) -> None:
        metrics = evaluation.metrics
        with figure(out / "precision.png", 5, 5) as drawn:
            axes = drawn.subplots()
            axes.plot(metrics["curve"]["recall"], metrics["curve"]["precision"])
            axes.plot(metrics["recall"], metrics["precision"] or 0, "o", label=f"score {metrics['min_score']:g}")
            axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02), title=f"{title}: box IoU 0.5")
            axes.legend()
        errors = [row["true_instances"] + row["instances"] - 2 * row["matched"] for row in evaluation.rows]
        pictures = []
        for place in np.argsort(errors)[::-1][:WORST_SHOWN]:
            sample, row = evaluation.samples[place], evaluation.rows[place]
            result, image = self.predictor.infer(sample.photo_bytes()), canvas(sample.photo_bytes(), 512)
            truth = [
                Mark(own.box, own.draw().stencil(own.box, 64) if own.draw else None)
                for own in sample.annotation.instances(result.size)
            ]
            found = [Mark(organ.box, organ.stencil) for organ in result.instances]
            captions = f"{row['true_instances']} true", f"{row['instances']} found, {row['matched']} right"
            for marks, words in zip((truth, found), captions, strict=True):
                pictures.append((np.asarray(marked(image, marks, result.size)), f"{sample.path.name[-24:]}: {words}"))
        plot_sheet(pictures, f"{title}: the photos with the most errors", out / "mistakes.png", columns=4)

    def overlay(self, source: Source, result: FoundOrgans, long_side: int) -> Image.Image:
        captioned = long_side == self.long_side  # the report's small pictures have room for numbers only
        marks = [
            Mark(organ.box, organ.stencil, f"{number}: {self.caption(organ)}" if captioned else str(number))
            for number, organ in enumerate(result.instances, 1)
        ]
        image = marked(canvas(source, long_side), marks, result.size)
        if not marks:
            write_on(image, result.reason)
        return image

    def caption(self, organ: Any) -> str:
        return f"{organ.organ if len(self.card.labels) > 1 else ''} {organ.score:.2f}"

    def verdict(self, result: FoundOrgans) -> Verdict:
        names = [readable(organ.organ) for organ in result.instances]
        text = ", ".join(f"{name} × {count}" for name, count in Counter(names).most_common()) or "Nothing found"
        return Verdict(text, names) if result.status == "ok" else Verdict(text, guesses=names)

    def instances(self, result: FoundOrgans) -> list[Annotation]:
        return [
            annotation(organ.organ, organ.box, organ.patch(), result.size, instance=number, score=round(organ.score, 6))
            for number, organ in enumerate(result.instances, 1)
        ]


REPORT = OrganReport
