"""Plots that every task uses."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from keras_leaf.files import whole
from keras_leaf.reports.wording import readable


@contextmanager
def figure(target: Path, width: float, height: float) -> Iterator[Any]:
    """A figure that is saved when the block ends. Users' text in it is never read as a formula."""
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    import matplotlib
    from matplotlib.figure import Figure

    # The warnings are of letters that the font lacks.
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}), warnings.catch_warnings(action="ignore"):
        drawn = Figure((width, height), layout="constrained")
        yield drawn
        with whole(target) as path:
            drawn.savefig(path, dpi=110)


def plot_curves(history: Sequence[dict[str, float]], best_epoch: float, target: Path) -> None:
    epochs = [row["epoch"] for row in history]
    with figure(target, 9, 3.5) as drawn:
        losses, scores = drawn.subplots(1, 2)
        for name in list(history[0])[2:]:
            axes = losses if name.endswith("loss") else scores
            axes.plot(epochs, [row[name] for row in history], marker=".", label=name)
        scores.axvline(best_epoch, color="grey", linestyle=":", label="kept weights")
        for axes in (losses, scores):
            axes.set_xlabel("epoch")
            axes.grid(alpha=0.3)
            axes.legend()


def plot_confusion(counts: Sequence[Sequence[int]], names: Sequence[str], title: str, target: Path) -> None:
    matrix = np.array(counts)
    shares = matrix / matrix.sum(axis=1, keepdims=True).clip(1)
    side = min(5 + 0.4 * len(names), 24)
    with figure(target, side, side) as drawn:
        axes = drawn.subplots()
        axes.imshow(shares, cmap="Greens", vmin=0, vmax=1)
        labels = [readable(name) for name in names]
        axes.set_xticks(range(len(names)), labels, rotation=45, ha="right")
        axes.set_yticks(range(len(names)), labels)
        axes.set(xlabel="predicted", ylabel="true", title=title)
        for row, column in zip(*matrix.nonzero(), strict=True):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, f"{matrix[row, column]:,}", ha="center", va="center", color=colour)


def plot_sheet(pictures: Sequence[tuple[np.ndarray, str]], title: str, target: Path, columns: int = 5) -> None:
    """Pictures in a grid, each under its caption."""
    rows = max(1, -(-len(pictures) // columns))
    aspect = max((picture.shape[0] / picture.shape[1] for picture, _ in pictures), default=0)
    with figure(target, 14, rows * (14 / columns * min(aspect, 1.5) + 0.6) + 0.4) as drawn:
        drawn.suptitle(title, fontsize=12)
        for place, (picture, caption) in enumerate(pictures, 1):
            axes = drawn.add_subplot(rows, columns, place)
            axes.imshow(picture)
            axes.set_title(caption.encode(errors="replace").decode(), fontsize=8)
            axes.set_axis_off()
