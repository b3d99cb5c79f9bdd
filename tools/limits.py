"""Time the commands on inputs of the usual size and of ten times that, and on the largest photos. Linux only.

Memory is the peak of what is not a mapped file, so it leaves out the cache.
"""

import argparse
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from keras_leaf.data.drawn import draw_leaf

Job = tuple[str, list[object]]
SHORT_RUN = ["--set", "steps=20", "--set", "model.weights=null"]


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measured(arguments: list[object], work: Path) -> str:
    shutil.rmtree(work / "out", ignore_errors=True)
    command = [sys.executable, "-m", "keras_leaf", *map(str, arguments), "--out", work / "out"]
    before, peak = cpu_seconds(), 0
    environment = os.environ | {"KERAS_LEAF_CACHE": str(work / "cache")}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
        while process.poll() is None:
            found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = max(peak, int(found[1]) if found else 0)
            time.sleep(0.02)
    shutil.rmtree(work / "cache", ignore_errors=True)
    return f"{cpu_seconds() - before:.1f} | {peak / 1024:,.0f} | {process.returncode}"


def many_photos(plantvillage: Path, work: Path) -> Iterator[Job]:
    """Ten different crops of each photo, in folders of their own."""
    rng, many = np.random.default_rng(0), work / "many"
    for number, path in enumerate([] if many.exists() else sorted(plantvillage.glob("*/*/*.JPG"))):
        photo = Image.open(path).convert("RGB")
        for part, (left, top) in enumerate(rng.integers(160, size=(10, 2)).tolist()):
            (folder := many / str(part) / path.parent.name).mkdir(parents=True, exist_ok=True)
            photo.crop((left, top, left + 96, top + 96)).save(folder / f"{number}.jpg")
    photos = sorted(many.glob("*/*/*.jpg"))
    for count in (16_000, 160_000):
        folder = linked(photos[:count], work / f"train{count}")
        yield f"train, {count:,} photos", ["train", "stagenet-lite", "--data", folder, *SHORT_RUN]
    for count in (2_000, 20_000):
        folder = linked(photos[:count], work / f"predict{count}")
        yield f"predict --report, {count:,} photos", ["predict", "tomato-lab", folder, "--report"]


def linked(photos: list[Path], folder: Path) -> Path:
    for path in [] if folder.exists() else photos:
        (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        (folder / path.parent.name / f"{path.parts[-3]}-{path.name}").hardlink_to(path)
    return folder


def crowded_photos(work: Path) -> Iterator[Job]:
    for count in (50, 500):
        folder, rng = work / f"crowded{count}", np.random.default_rng(0)
        folder.mkdir(exist_ok=True)
        for number in range(10):
            photo, shapes = Image.new("RGB", (4000, 3000), (185, 185, 185)), []
            for place in rng.permutation(500)[:count].tolist():
                left, top = place % 25 * 160, place // 25 * 150
                picture, mask = draw_leaf(rng, "rust", (150, 150))
                photo.paste(Image.fromarray(picture), (left, top))
                points = np.reshape(Image.fromarray(mask).getbbox(), (2, 2)) + np.array([left, top])
                shapes.append({"label": "leaf", "shape_type": "rectangle", "points": points.tolist()})
            photo.save(folder / f"{number}.jpg")
            (folder / f"{number}.json").write_text(json.dumps({"shapes": shapes}))
        size = f"ten 12 MP photos of {count} leaves"
        yield f"masks, {size}", ["masks", folder]
        yield f"train organs, {size}", ["train", "organs", "--data", folder, *SHORT_RUN]
        yield f"diagnose far, {size}", ["diagnose", folder, "--view", "far", "--masks"]


def large_photos(work: Path) -> Iterator[Job]:
    folder, leaf = work / "large", Image.fromarray(draw_leaf(np.random.default_rng(0), "rust", (2040, 1530))[0])
    if not folder.exists():
        folder.mkdir()
        leaf.resize((16320, 12240)).save(folder / "0.jpg", quality=90)
        for number in (1, 2, 3):
            (folder / f"{number}.jpg").hardlink_to(folder / "0.jpg")
        Image.new("1", (40_000, 40_000)).save(work / "too-large.png")
    yield "classify four 200 MP photos", ["predict", "tomato-lab", folder, "--report"]
    yield "lesion masks of those", ["predict", "coffee-lesions", folder, "--masks", "--overlays"]
    yield "diagnose --lesions on those", ["diagnose", folder, "--lesions", "coffee-lesions", "--masks", "--report"]
    yield "refuse a 1,600 MP photo", ["predict", "tomato-lab", work / "too-large.png"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plantvillage", type=Path, help="tomato photos in train/, val/ and test/")
    parser.add_argument("--work", type=Path, default="build/limits")
    parser.add_argument("--only", nargs="+", choices=["many", "crowded", "large"], default=["many", "crowded", "large"])
    options = parser.parse_args()
    work = options.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    jobs = {
        "many": many_photos(options.plantvillage, work),
        "crowded": crowded_photos(work),
        "large": large_photos(work),
    }
    print("| job | CPU seconds | peak MB | exit status |\n|---|---|---|---|")
    for kind in options.only:
        for title, arguments in jobs[kind]:
            print(f"| {title} | {measured(arguments, work)} |", flush=True)
