"""The proof that an export gives what Keras gives."""

import io
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
from PIL import ExifTags, Image

from keras_leaf.console import counted, say
from keras_leaf.data.copies import identify
from keras_leaf.data.drawn import DISEASES, draw_leaf
from keras_leaf.data.samples import Sample
from keras_leaf.errors import InputError
from keras_leaf.files import make_output_folder
from keras_leaf.inference.predictor import Evaluation, Predictor
from keras_leaf.parallel import parallel_map
from keras_leaf.reports.wording import percent

CALIBRATION_PHOTOS = 100
OK_MARGIN = 0.03  # of the validation photos


def drawn_photos(predictor: Predictor) -> list[np.ndarray]:
    rng, size = np.random.default_rng(0), (predictor.card.input.width * 3 // 2, predictor.card.input.height * 3 // 2)
    return [draw_leaf(rng, disease, size)[0] for disease in DISEASES]


def check_outputs(
    original: Predictor, exported: Predictor, inputs: Sequence[np.ndarray], tolerance: float, target: Path, accept: bool
) -> None:
    difference = original.difference(exported, inputs)
    if not (difference <= tolerance or accept):
        raise InputError(
            f"{target}: not written, as its outputs differ from Keras's by {difference:.1%}. "
            "Try float32 or another format, and check any layers of your own."
        )
    say(f"The outputs match Keras's to {difference:.1e} of the largest.")


def check_scores(
    original: Predictor, exported: Predictor, samples: Sequence[Sample], target: Path, accept: bool
) -> None:
    before, after = (model.score(samples) for model in (original, exported))
    name = original.score_name
    scores = f"Keras {percent(before.metrics[name])}, export {percent(after.metrics[name])}"
    say(f"Validation {name} on {counted(len(samples), 'photo')}: {scores}.")
    if (fault := shortfall(original, before, after)) and not accept:
        raise InputError(f"{target}: not written, as it {fault}. Try a wider --precision, or add --accept-loss.")


def shortfall(model: Predictor, before: Evaluation, after: Evaluation) -> str:
    """How a rounded model falls short, if it does. Rounding can keep the labels and still upset the doubts."""
    loss = before.metrics[model.score_name] - after.metrics[model.score_name]
    if loss > model.margin:
        return f"loses {100 * loss:.2f} points of {model.score_name}, and the margin is {100 * model.margin:g}"
    was, now = (sum(row.get("status") == "ok" for row in evaluation.rows) for evaluation in (before, after))
    if abs(now - was) > max(1, OK_MARGIN * len(before.rows)):
        return f"marks {now:,} of {len(before.rows):,} photos ok, and the float model {was:,}"
    return ""


def calibration_inputs(model: Predictor, training: Sequence[Sample]) -> tuple[list[Sample], list[np.ndarray]]:
    """Some of the training photos, and an input from each."""
    rng = np.random.default_rng(0)
    chosen = [training[index] for index in rng.permutation(len(training))[:CALIBRATION_PHOTOS]]
    if not all(sample.hash for sample in chosen):
        chosen = identify(chosen)[0]
    if not chosen:
        raise InputError(f"{training[0].path.parent}: no photo to calibrate on can be read. Check the files above.")

    def central(sample: Sample) -> np.ndarray:
        tiles = model.inputs(sample.photo_bytes())
        return tiles[len(tiles) // 2]

    return chosen, list(parallel_map(central, chosen, "Calibrating"))


def write_reference(exported: Predictor, folder: Path) -> None:
    """A photo that is stored on its side, the input made from it, and the output: for checking an app end to end."""
    exif, photo = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(drawn_photos(exported)[-1])).save(photo, "JPEG", quality=95, exif=exif)
    image = exported.inputs(photo.getvalue())[0]
    make_output_folder(folder)
    (folder / "photo.jpg").write_bytes(photo.getvalue())
    (folder / "input.u8").write_bytes(image.tobytes())
    (folder / "output.f32").write_bytes(
        b"".join(own.astype("<f4").tobytes() for own in exported.ordered_outputs(image))
    )


def milliseconds(models: Sequence[Predictor], image: np.ndarray) -> list[float]:
    """What each takes for one input. They take turns, so that a busy machine slows them alike."""
    times = [[timeit(partial(model.runtime.outputs, image), number=1) for model in models] for _ in range(11)]
    return (1000 * np.median(times, axis=0)).tolist()
