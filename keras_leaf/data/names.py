"""What a file's name tells of the photo and the leaf that it comes from."""

import re
from pathlib import PurePosixPath

AUGMENTED = re.compile(r"(_(new)?(\d+deg|flip(lr|tb)|pixel\d+|grr|grl|ggr|final_masked)+| copy( \d+)?)+$")
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
ROBOFLOW = re.compile(r"(.+)_(jpe?g|png|bmp|webp)\.rf\.[0-9a-z]{20,}$")
SERIAL_RUN = 20


def original_name(file: str) -> str | None:
    """The name that a PlantVillage photo had in the camera, without an augmented copy's suffix."""
    _, separator, original = PurePosixPath(file).stem.lower().rpartition("___")
    return AUGMENTED.sub("", original).strip() if separator else None


def name_keys(file: str, label: str) -> list[str]:
    """Files that share one of these show the same leaf."""
    stem = PurePosixPath(file).stem.lower()
    keys = []
    if uuid := UUID.match(stem):
        keys.append(f"photo {uuid[0]}")
        if numbered := re.match(r".*\bleaf \d+", original_name(file) or ""):  # "GHLB Leaf 2.1 Day 16"
            keys.append(f"leaf {label}/{numbered[0]}")
    elif exported := ROBOFLOW.match(stem):
        keys.append(f"export {label}/{exported[1]}")
    return keys


def serial_run(file: str, label: str) -> str | None:
    """A guess for PlantVillage photos whose leaf is not recorded: a leaf's photos were taken one after another."""
    if serial := re.match(r"(\D.*?) (\d+)", original_name(file) or ""):
        return f"run {label}/{serial[1]}/{int(serial[2]) // SERIAL_RUN}"
    return None
