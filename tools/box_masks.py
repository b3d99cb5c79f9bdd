"""Score the masks that `masks` makes from boxes against the true ones, and time both methods on the same photos."""

import argparse
import time
from pathlib import Path

import numpy as np
from pycocotools import mask as coco_mask

from keras_leaf.data.box_masks.stencils import stencils_from_boxes
from keras_leaf.data.outlines.dataset import read_boxed
from keras_leaf.data.outlines.instances import Patch, corners_of
from keras_leaf.data.photos import upright_size
from keras_leaf.data.samples import Sample


def measure(samples: list[Sample], method: str) -> str:
    overlaps, empty, seconds = [], 0, 0.0
    for sample in samples:
        photo = sample.photo_bytes()
        size = upright_size(photo)
        instances = sample.annotation.instances(size)
        began = time.process_time()
        stencils = stencils_from_boxes(photo, corners_of(instances), range(len(instances)), method)
        made = [
            Patch.stretched(stencil, own.box).run_lengths(size)
            for stencil, own in zip(stencils, instances, strict=True)
        ]
        seconds += time.process_time() - began
        empty += sum(coco_mask.area(mask) == 0 for mask in made)
        for mask, own in zip(made, instances, strict=True):
            overlaps.append(coco_mask.iou([mask], [own.draw().run_lengths(size)], [0]).item())
    count = len(overlaps)
    return f"{count:5} boxes  mean IoU {np.mean(overlaps):.4f}  {empty} empty  {count / seconds:.1f} boxes/s a core"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="folders whose labels have true masks")
    parser.add_argument("--paper-photos", type=int, default=12, help="how many the slow method is run on")
    options = parser.parse_args()
    for folder in options.data:
        found = read_boxed(folder)
        print(f"{folder}\n  guided, all photos  {measure(found, 'guided')}")
        some = found[:: -(-len(found) // options.paper_photos)] if options.paper_photos else []
        for name in ("guided", "paper") if some else ():
            print(f"  {name + ',':7} {len(some):3} photos  {measure(some, name)}")
