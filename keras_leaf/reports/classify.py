"""How a classifier's results are shown."""

from pathlib import Path
from textwrap import shorten

from PIL import Image

from keras_leaf.console import counted
from keras_leaf.data.photos import Source, load_photo
from keras_leaf.inference.classify import Classification
from keras_leaf.inference.predictor import Evaluation
from keras_leaf.reports.overlays import canvas, write_on
from keras_leaf.reports.plots import plot_confusion, plot_sheet
from keras_leaf.reports.report import Report, Verdict
from keras_leaf.reports.wording import class_table, figure_table, readable
from keras_leaf.scoring.metrics import Metrics

MISTAKES_SHOWN = 20


class ClassifierReport(Report):
    plots = ("confusion.png", "mistakes.png")
    long_side = 1024

    def table(self, metrics: Metrics) -> str:
        present = {name: scores for name, scores in metrics["classes"].items() if scores["support"]}
        return "\n".join([class_table(present, hidden=["iou"]), figure_table(metrics)])

    def plot_evaluation(self, evaluation: Evaluation, title: str, out: Path) -> None:
        plot_confusion(evaluation.metrics["confusion"], self.card.label_names, title, out / "confusion.png")
        scored = zip(evaluation.samples, evaluation.rows, strict=True)
        mistakes = [(sample, row) for sample, row in scored if row["label"] != row["true_label"]]
        mistakes.sort(key=lambda mistake: -mistake[1]["confidence"])
        pictures = [
            (
                load_photo(sample.photo_bytes(), (256, 256)).pixels,
                f"…{sample.path.name[-36:]}\ntrue: {_brief(sample.label)}\n"
                f"{row['confidence']:.0%} {_brief(row['label'])}",
            )
            for sample, row in mistakes[:MISTAKES_SHOWN]
        ]
        plot_sheet(
            pictures, f"{title}: {counted(len(mistakes), 'mistake')}, most confident first", out / "mistakes.png"
        )

    def overlay(self, source: Source, result: Classification, long_side: int) -> Image.Image:
        image = canvas(source, long_side)
        doubt = "" if result.status == "ok" else f" ({result.status})"
        write_on(image, f"{readable(result.label or '')} {result.confidence:.0%}{doubt}")
        return image

    def verdict(self, result: Classification) -> Verdict:
        name = readable(result.label or "")
        if result.status == "ok":
            return Verdict(name, findings=[name], details=[f"Confidence {result.confidence:.0%}"])
        return Verdict("No sure answer", guesses=[name], details=[f"Best guess: {name} ({result.confidence:.0%})"])


def _brief(label: str) -> str:
    return shorten(readable(label), 40, placeholder="…")


REPORT = ClassifierReport
