"""What each classifier costs, in one runtime: ONNX Runtime, float32, one thread and one image at a time."""

import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from timeit import Timer, timeit

import numpy as np

from keras_leaf.card import Card, Input
from keras_leaf.files import write_text
from keras_leaf.inference.runtimes import Onnx
from papers.published import CLASSIFIERS

COSTS = "costs.json"
SIZE, CLASSES, ROUNDS = 256, 10, 9
TIMM_EXPORTER = Path(__file__).parents[1] / "peers" / "timm_onnx.py"


def write_ours(name: str, path: Path) -> dict[str, float]:
    from keras_leaf import models
    from keras_leaf.deploy.onnx_file import write_onnx
    from keras_leaf.deploy.tflite import count_gflops, to_tflite

    model = getattr(models, name)((SIZE, SIZE, 3), CLASSES)
    card = Card(task="classify", labels=[], input=Input(height=SIZE, width=SIZE, resize="stretch"), outputs=["logits"])
    write_onnx(model, card, path)
    parameters = sum(int(np.prod(weight.shape)) for weight in model.trainable_weights)  # as PyTorch counts
    return {"parameters": parameters, "gflops": count_gflops(to_tflite(model, card))}


def write_timm(name: str, path: Path, peers: Path) -> dict[str, float]:
    command = [peers, TIMM_EXPORTER, name, str(SIZE), str(CLASSES), path]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def load_and_run(path: Path) -> tuple[float, float]:
    """The seconds to load the file, and for one image."""
    loaded = []
    loading = timeit(lambda: loaded.append(Onnx(path).session), number=1)
    (source,) = loaded[0].get_inputs()
    run = partial(loaded[0].run, None, {source.name: np.random.default_rng(0).random(source.shape, np.float32)})
    run()
    calls, seconds = Timer(run).autorange()
    return loading, seconds / calls


def measure_costs(peers: Path, out: Path) -> None:
    """The networks are untrained, as their cost does not depend on the weights. They take turns."""
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        paths = {name: Path(scratch, f"{name}.onnx") for name in CLASSIFIERS}
        costs = {
            name: write_ours(name, path) if name.startswith("stagenet") else write_timm(name, path, peers)
            for name, path in paths.items()
        }
        rounds = [{name: load_and_run(path) for name, path in paths.items()} for _ in range(ROUNDS)]
    for name, cost in costs.items():
        loading, running = map(median, zip(*(times[name] for times in rounds), strict=True))
        cost |= {"load_seconds": loading, "images_per_second": 1 / running}
    write_text(out / COSTS, json.dumps(costs, indent=2))
