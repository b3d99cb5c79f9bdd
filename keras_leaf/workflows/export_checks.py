"""The proof that an export gives what Keras gives."""

import io
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from keras_leaf.console import counted, say
from keras_leaf.data.drawn import DISEASES, draw_leaf
from keras_leaf.data.samples import Sample
from keras_leaf.errors import InputError
from keras_leaf.files import make_output_folder
from keras_leaf.inference.predictor import Predictor
from keras_leaf.reports.report import percent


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
    name = original.score_name
    before, after = (model.score(samples).metrics[name] for model in (original, exported))
    say(f"Validation {name} on {counted(len(samples), 'photo')}: Keras {percent(before)}, export {percent(after)}.")
    if before - after > original.margin and not accept:
        raise InputError(
            f"{target}: not written, as it loses {100 * (before - after):.2f} points of {name}, and the margin is "
            f"{100 * original.margin:g}. Try a wider --precision, or add --accept-loss."
        )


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


def milliseconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(11):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1000 * float(np.median(times))
