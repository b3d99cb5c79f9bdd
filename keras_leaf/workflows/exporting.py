"""Export: convert, check the result against Keras, and only then put it in place."""

import io
import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from keras_leaf.console import counted, say
from keras_leaf.data.copies import identify
from keras_leaf.data.drawn import DISEASES, draw_leaf
from keras_leaf.data.samples import Sample
from keras_leaf.errors import InputError
from keras_leaf.files import make_output_folder, staging
from keras_leaf.inference.loading import ModelName, find_run, load, split_file
from keras_leaf.inference.predictor import Predictor
from keras_leaf.inference.runtimes import open_runtime
from keras_leaf.parallel import parallel_map
from keras_leaf.recipe import load_recipe
from keras_leaf.reports.report import percent
from keras_leaf.workflows.evaluation import choose_photos
from keras_leaf.workflows.run_folder import PathName

SUFFIX_OF_FORMAT = {"savedmodel": "", "tflite": ".tflite", "onnx": ".onnx"}
# The largest difference from Keras, as a share of the largest output, that rounding explains.
TOLERANCE = {"float32": 0.002, "float16": 0.05}
CALIBRATION_PHOTOS = 200


def export_model(
    model: ModelName,
    format: str,
    out: PathName,
    precision: str = "float32",
    data: PathName | None = None,
    accept_loss: bool = False,
) -> Path:
    """Write the model, with its split record and a reference photo beside it, and return its path."""
    run, target = find_run(model), _target(Path(out), format, precision)
    original = load(run / "model.keras")
    card = original.card.model_copy(update={"scores": {}})
    folder = Path(data) if data else _data_of(run)
    if precision == "int8" and not folder:
        raise InputError(f"{model}: int8 needs photos to calibrate on and to score with. Add --data DIR.")
    # A float32 file that matches Keras has its scores, so it is scored only when asked.
    found = original.read_data(folder) if folder and (data or precision != "float32") else []
    validation = choose_photos(original, found, folder, "val").samples if folder and found else []
    calibration = _calibration(original, found, validation) if precision == "int8" else []

    with staging(target.parent) as scratch:
        path = scratch / target.name
        _write(format, original, path, precision, calibration)
        exported = type(original)(card, open_runtime(path), path)
        inputs = [original.inputs(photo)[0] for photo in _drawn_photos(original)]
        if precision in TOLERANCE:
            _check_outputs(
                original, exported, inputs, TOLERANCE[precision], target, accept_loss and precision != "float32"
            )
        if validation:
            _check_scores(original, exported, validation, target, accept_loss)
        _write_reference(exported, scratch / f"{target.name}.reference")
        if (run / "split.csv").is_file():
            shutil.copyfile(run / "split.csv", split_file(path))
        size = sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())
        latency = _milliseconds(lambda: exported.runtime(inputs[0]))
        for made in sorted(scratch.iterdir(), reverse=True):  # the model last
            if (old := target.parent / made.name).is_dir():
                old.rename(scratch / f"old-{made.name}")
            made.replace(old)
    say(f"Wrote {target}: {precision}, {size / 1e6:.2f} MB, {latency:.2f} ms for one input.")
    return target


def _target(out: Path, format: str, precision: str) -> Path:
    if format not in SUFFIX_OF_FORMAT or precision not in (*TOLERANCE, "int8"):
        raise InputError(f"Cannot export {format} in {precision}. See 'keras-leaf export --help' for the choices.")
    if precision != "float32" and format != "tflite":
        raise InputError(f"{format} is exported in float32 only. Use --format tflite for {precision}.")
    suffix = SUFFIX_OF_FORMAT[format]
    if suffix and out.is_dir():
        out /= f"model{suffix}"
    elif suffix and out.suffix.lower() != suffix:
        out = out.with_name(out.name + suffix)
    if out.name == "model.tflite" and (out.parent / "card.json").exists():
        raise InputError(f"{out}: that is the run's own file. Choose another name.")
    if (
        not suffix
        and out.exists()
        and not (out.is_dir() and {path.name for path in out.iterdir()} <= SAVED_MODEL_PARTS)
    ):
        raise InputError(f"{out}: it exists and is not a SavedModel, so it is not replaced. Name a new folder.")
    return out if out.name else out.resolve()


SAVED_MODEL_PARTS = {"saved_model.pb", "fingerprint.pb", "variables", "assets", "assets.extra"}


def _data_of(run: Path) -> Path | None:
    data = load_recipe(run / "config.yaml").data if (run / "config.yaml").is_file() else None
    return Path(data) if data and Path(data).is_dir() else None


def _calibration(predictor: Predictor, found: Sequence[Sample], validation: Sequence[Sample]) -> list[np.ndarray]:
    """Inputs from photos that the model trained on, or else from those that the data sets aside for training."""
    from keras_leaf.data.split_record import read_split

    record = read_split(path) if (path := split_file(predictor.path)).is_file() else []
    trained = {Path(old.file).name for old in record if old.split == "train"}
    training = [sample for sample in found if sample.path.name in trained and sample.split in (None, "train")]
    training = training or [sample for sample in found if sample.split == "train"]
    if not training:
        raise InputError(
            f"{validation[0].path.parent}: no training photos to calibrate int8 on. Give the whole data set."
        )
    order = np.random.default_rng(0).permutation(len(training))[:CALIBRATION_PHOTOS]
    chosen = identify([training[index] for index in order])[0]
    return list(parallel_map(lambda sample: predictor.inputs(sample.photo_bytes())[0], chosen, "Calibrating"))


def _write(format: str, original: Any, path: Path, precision: str, calibration: Sequence[np.ndarray]) -> None:
    import keras

    if keras.backend.backend() != "tensorflow":
        raise InputError("Exporting needs Keras on TensorFlow. Use the 'export' command, which selects it.")
    model, card = original.runtime.model, original.card.model_copy(update={"scores": {}})
    if format == "tflite":
        from keras_leaf.deploy.tflite import write_tflite

        write_tflite(model, card, path, precision, calibration)
    elif format == "onnx":
        from keras_leaf.deploy.onnx_file import write_onnx

        write_onnx(model, card, path)
    else:
        from keras_leaf.deploy.saved_model import write_saved_model

        write_saved_model(model, card, path)


def _drawn_photos(predictor: Predictor) -> list[np.ndarray]:
    rng, size = np.random.default_rng(0), (predictor.card.input.width * 3 // 2, predictor.card.input.height * 3 // 2)
    return [draw_leaf(rng, disease, size)[0] for disease in DISEASES]


def _check_outputs(
    original: Predictor, exported: Predictor, inputs: Sequence[np.ndarray], tolerance: float, target: Path, accept: bool
) -> None:
    expected, found = (np.stack([model.runtime(image) for image in inputs]) for model in (original, exported))
    difference = np.abs(found - expected).max() / np.abs(expected).max()
    if not (difference <= tolerance or accept):
        raise InputError(
            f"{target}: not written, as its outputs differ from Keras's by {difference:.1%}. "
            "Try float32 or another format, and check any layers of your own."
        )
    say(f"The outputs match Keras's to {difference:.1e} of the largest.")


def _check_scores(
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


def _write_reference(exported: Predictor, folder: Path) -> None:
    """A photo that is stored on its side, the input made from it, and the output: for checking an app end to end."""
    exif, photo = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(_drawn_photos(exported)[-1])).save(photo, "JPEG", quality=95, exif=exif)
    image = exported.inputs(photo.getvalue())[0]
    make_output_folder(folder)
    (folder / "photo.jpg").write_bytes(photo.getvalue())
    (folder / "input.u8").write_bytes(image.tobytes())
    (folder / "output.f32").write_bytes(exported.runtime(image).astype("<f4").tobytes())


def _milliseconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(11):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1000 * float(np.median(times))
