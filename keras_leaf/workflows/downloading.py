"""Download: a sparse clone of just the folders that are needed."""

import os
import shutil
import subprocess
from pathlib import Path

from keras_leaf.console import counted, say
from keras_leaf.errors import InputError, suggestion
from keras_leaf.files import PathName, staging, walk

REPOSITORY = "https://github.com/spMohanty/PlantVillage-Dataset.git"
DATA_SETS = {"plantvillage": "*", "plantvillage-tomato": "Tomato___*"}  # the class folders that each takes
CREDIT = "PlantVillage: Hughes and Salathé 2015; Mohanty et al. 2016. Licence: CC BY-SA 3.0."


def download_data(name: str, out: PathName, repository: str = REPOSITORY) -> Path:
    """Write a folder of colour photos for each class, and `leaf-map.json`, into a new folder."""
    if name not in DATA_SETS:
        raise InputError(f"Unknown data set '{name}'. {suggestion(name, DATA_SETS)}")
    target = Path(out).resolve()
    if target.exists() and any(target.iterdir()):
        raise InputError(f"{out}: it is not empty. Name a new folder.")
    if not shutil.which("git"):
        raise InputError("git is not installed, and downloading needs it. Install it from https://git-scm.com.")
    say(f"Downloading {name} from {repository}.")
    with staging(target.parent) as clone:
        _git(repository, "clone", "--depth=1", "--filter=blob:none", "--no-checkout", "--", repository, str(clone))
        wanted = ["/leaf-map.json", f"/raw/color/{DATA_SETS[name]}/"]
        _git(repository, "-C", str(clone), "sparse-checkout", "set", "--no-cone", *wanted)
        _git(repository, "-C", str(clone), "checkout")
        photos, leaf_map = clone / "raw" / "color", clone / "leaf-map.json"
        if not (photos.is_dir() and leaf_map.is_file()):
            raise InputError(f"{repository}: it lacks raw/color or leaf-map.json. Check the address.")
        count = len(walk(photos))
        leaf_map.rename(photos / leaf_map.name)
        photos.replace(target)
    say(f"Wrote {counted(count, 'photo')} to {out}.\n{CREDIT}")
    return target


def _git(repository: str, *arguments: str) -> None:
    environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
    done = subprocess.run(["git", *arguments], capture_output=True, text=True, errors="replace", env=environment)
    if done.returncode:
        lines = done.stderr.strip().splitlines()
        cause = next((line for line in lines if line.startswith("fatal:")), " ".join(lines))
        raise InputError(f"{repository}: git failed ({cause}). Check the network and the address.")
