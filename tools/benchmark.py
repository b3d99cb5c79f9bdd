"""Measure the shipped models and their peers side by side, taking turns. Run `make peers` first. Linux only."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from timeit import timeit

import numpy as np
from PIL import Image

PEER_RUNNER = Path(__file__).parent / "peers" / "run.py"
CLASSIFIER_PEERS = ("ultralytics", "ultralytics-onnx", "timm")
LIGHT_CLASSIFY = "model.size=160 model.dropout=0.2 steps=1250 learning_rate=0.002 augment=[SquareSymmetry] balance=none"
# For each recipe: the peer's script and record, the score, and our settings, which were chosen on validation photos.
TRAINING = {
    "classify": ("timm_classifier.py", "timm.json", "accuracy", LIGHT_CLASSIFY),
    "lesions": ("smp_lesions.py", "smp.json", "miou", ""),
}
# As the peers' runner: one photo to warm up, and then the clock.
OUR_RUNNER = """
import functools, pathlib, sys, time, keras_leaf
model, folder, out = sys.argv[1:]
run = keras_leaf.diagnose_to_folder if model == "diagnose" else functools.partial(keras_leaf.predict_to_folder, model)
run(next(pathlib.Path(folder).iterdir()), out)
start = time.perf_counter()
run(folder, out)
print(time.perf_counter() - start)
"""


@dataclass
class Timing:
    whole: float  # seconds from the process's start to its exit
    last_line: str
    megabytes: float


def timed(command: list[object], work: Path) -> Timing:
    environment = {**os.environ, "YOLO_CONFIG_DIR": str(work), "KERAS_LEAF_CACHE": str(work / "cache")}
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True, env=environment)
    lines = process.stdout.read().splitlines()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return Timing(time.perf_counter() - start, lines[-1] if lines else "", usage.ru_maxrss / 1024)


def make_photos(plantvillage: Path, bracol: Path, plantdoc: Path, work: Path) -> None:
    """The 12 MP photos are mosaics, or have grain added, so that they take as long to decode as a phone's."""
    small = sorted((plantvillage / "test").glob("*/*.JPG"))
    sets = {"one": small[:1], "small": small[::2], "leaves": sorted((bracol / "images" / "test").iterdir())}
    for name, paths in sets.items():
        (work / name).mkdir(exist_ok=True)
        for number, path in enumerate(paths):
            shutil.copyfile(path, work / name / f"{number:04d}.jpg")
    (work / "close").mkdir(exist_ok=True)
    for number, path in enumerate(sorted((plantdoc / "test").glob("*.jpg"))[:32]):
        with Image.open(path).resize((4032, 3024)) as smooth, Image.effect_noise(smooth.size, 40) as grain:
            Image.blend(smooth, grain.convert("RGB"), 0.1).save(work / "close" / f"{number:04d}.jpg", quality=92)
    (work / "large").mkdir(exist_ok=True)
    for number in range(32):
        mosaic = Image.new("RGB", (4032, 3024))
        for place in range(48):
            tile = Image.open(small[(48 * number + place) % len(small)]).resize((504, 504))
            mosaic.paste(tile, (place % 8 * 504, place // 8 * 504))
        mosaic.save(work / "large" / f"{number:04d}.jpg", quality=92)


def in_turns(contenders: dict[str, Callable[[], object]], rounds: int) -> dict[str, list]:
    results = [{name: run() for name, run in contenders.items()} for _ in range(rounds)]
    return {name: [result[name] for result in results] for name in contenders}


def show(work: str, unit: str, figures: dict[str, float], more_is_better: bool = False) -> None:
    (_, ours), *peers = figures.items()
    best = (max if more_is_better else min)(value for _, value in peers)
    ratio = ours / best if more_is_better else best / ours
    others = "; ".join(f"{name} {value:.3g}" for name, value in peers)
    print(f"| {work} ({unit}) | {ours:.4g} | {others} | {ratio:.1f}× |", flush=True)


def whole_jobs(peers: Path, work: Path, rounds: int) -> None:
    def race(ours: list[object], folder: str, names: tuple[str, ...]) -> dict[str, list[Timing]]:
        commands = {"ours": ours} | {name: [peers, PEER_RUNNER, name, work, work / folder] for name in names}
        return in_turns({name: lambda own=command: timed(own, work) for name, command in commands.items()}, rounds)

    for title, model, folder, names in (
        ("classify 256 px photos", "tomato-lab", "small", CLASSIFIER_PEERS),
        ("classify 12 MP photos", "tomato-lab", "large", CLASSIFIER_PEERS),
        ("diagnose 12 MP close-ups", "diagnose", "close", ("ultralytics-seg",)),
        ("lesion masks and severity, 2 MP photos", "coffee-lesions", "leaves", ("smp",)),
    ):
        runs = race([sys.executable, "-c", OUR_RUNNER, model, work / folder, work / "out"], folder, names)
        count = len(list((work / folder).iterdir()))
        speeds = {name: count / median(float(run.last_line) for run in own) for name, own in runs.items()}
        show(title, "photos/s", speeds, more_is_better=True)
        show(title, "peak MB", {name: max(run.megabytes for run in own) for name, own in runs.items()})
    command = [sys.executable, "-m", "keras_leaf.predict", "tomato-lab", work / "one", "--out", work / "out"]
    runs = race(command, "one", CLASSIFIER_PEERS)
    show("one photo, start to exit", "s", {name: median(run.whole for run in own) for name, own in runs.items()})


def models_alone(work: Path) -> None:
    """One thread. Ours are int8 in LiteRT, as shipped, and float32 in ONNX Runtime, as the peers are."""
    import keras_leaf
    from keras_leaf.card import Card, Input
    from keras_leaf.deploy.tflite import write_tflite
    from keras_leaf.inference.runtimes import open_runtime

    def milliseconds(calls: dict[str, Callable[[], object]]) -> dict[str, float]:
        def burst(call: Callable[[], object]) -> float:
            call()  # the other contender has emptied the caches
            return 1000 * timeit(call, number=10) / 10

        bursts = in_turns({name: lambda own=call: burst(own) for name, call in calls.items()}, 15)
        return {name: median(times) for name, times in bursts.items()}

    card = Card(task="classify", labels=[], input=Input(height=224, width=224, resize="stretch"), outputs=["logits"])
    write_tflite(keras_leaf.models.pretrained_classifier(), card, work / "mobilenet.tflite", "float32", [])
    mobilenet, large = open_runtime(work / "mobilenet.tflite"), np.zeros((224, 224, 3), np.uint8)
    for name in ("tomato-lab", "tomato-field"):
        ours = keras_leaf.load(name)
        call = partial(ours.runtime.outputs, *ours.inputs(work / "one" / "0000.jpg"))
        show(f"{name} alone, LiteRT", "ms", milliseconds({"ours": call, "MobileNetV2": lambda: mobilenet(large)}))

    timed([sys.executable, "-m", "keras_leaf.export", "leaves", "--format=onnx", "--out", work / "finder"], work)
    calls = {}
    for name, model in (("ONNX Runtime", work / "finder.onnx"), ("LiteRT", "leaves"), (640, None), (288, None)):
        if model:
            finder = keras_leaf.load(model)
            calls[name] = partial(finder.runtime.outputs, *finder.inputs(work / "one" / "0000.jpg"))
        else:
            session = open_runtime(work / f"yolo-seg-{name}.onnx").session
            calls[name] = partial(session.run, None, {"images": np.zeros((1, 3, name, name), np.float32)})
    times = milliseconds(calls)
    for runtime, size in product(("ONNX Runtime", "LiteRT"), (640, 288)):
        show(f"leaves alone, {runtime}", "ms", {"ours": times[runtime], f"YOLO11n-seg at {size} px": times[size]})

    timed([sys.executable, "-m", "keras_leaf.export", "coffee-lesions", "--format=onnx", "--out", work / "ours"], work)
    lesions, smp = keras_leaf.load(work / "ours.onnx"), open_runtime(work / "smp.onnx").session
    tiles = lesions.inputs(work / "leaves" / "0000.jpg")
    feed = {entry.name: np.zeros(entry.shape, np.float32) for entry in smp.get_inputs()}
    calls = {"ours": lambda: [lesions.runtime(tile) for tile in tiles], "smp": lambda: smp.run(None, feed)}
    show("lesion model alone, ONNX Runtime", "ms", milliseconds(calls))


def score(model: object, data: Path, split: str, work: Path) -> dict:
    options = "--data", data, "--split", split, "--out", work / "scores"
    timed([sys.executable, "-m", "keras_leaf.evaluate", model, *options], work)
    return json.loads((work / "scores" / "metrics.json").read_text())


def accuracies(plantvillage: Path, bracol: Path, plantdoc: Path, work: Path) -> None:
    for model, data, keys in (
        ("tomato-lab", plantvillage, ["accuracy"]),
        ("coffee-lesions", bracol, ["miou", "ccc"]),
        ("leaves", plantdoc, ["box_ap", "box_ap50"]),
    ):
        metrics = score(model, data, "test", work)
        print(f"{model}, test split:", {key: round(metrics[key], 4) for key in keys})


def training(recipe: str, data: Path, peers: Path, work: Path) -> None:
    """Ours is the whole command from an empty cache. The peer's is its loop alone, and is kept for a rerun."""
    script, record, key, settings = TRAINING[recipe]
    if not (work / record).exists():
        timed([peers, PEER_RUNNER.with_name(script), data, work], work)
    peer = json.loads((work / record).read_text())
    for old in ("run", "cache"):
        shutil.rmtree(work / old, ignore_errors=True)
    changes = [f"--set={setting}" for setting in settings.split()]
    run = timed(
        [sys.executable, "-m", "keras_leaf.train", recipe, "--data", data, "--out", work / "run", *changes], work
    )
    show(f"train {recipe}", "minutes", {"ours": run.whole / 60, Path(record).stem: peer["minutes"]})
    for split in ("val", "test"):
        print(f"{key}, {split}: ours {score(work / 'run', data, split, work)[key]:.4f}, peer {peer[split]}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plantvillage", type=Path, required=True, help="tomato photos in train/, val/ and test/")
    parser.add_argument("--bracol", type=Path, required=True, help="the folder of images/ and annotations/")
    parser.add_argument("--plantdoc", type=Path, required=True, help="leaf boxes in train/, val/ and test/")
    parser.add_argument("--peers", type=Path, default=".venv-peers/bin/python")
    parser.add_argument("--work", type=Path, default="build/benchmark")
    parser.add_argument("--rounds", type=int, default=3)
    parts = ["predict", *TRAINING]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts, help="the last two train")
    options = parser.parse_args()
    work = options.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from this process's, so this one stays small
        pool.submit(make_photos, options.plantvillage, options.bracol, options.plantdoc, work).result()
    timed([options.peers, PEER_RUNNER, "prepare", work], work)
    print("| work | ours | peers | against the best |\n|---|---|---|---|")
    if "predict" in options.parts:
        whole_jobs(options.peers, work, options.rounds)
        models_alone(work)
        accuracies(options.plantvillage, options.bracol, options.plantdoc, work)
    for recipe, data in (("classify", options.plantvillage), ("lesions", options.bracol)):
        if recipe in options.parts:
            training(recipe, data, options.peers, work)


if __name__ == "__main__":
    main()
