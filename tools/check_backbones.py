"""Check that each pretrained backbone gives timm's outputs. Needs the network and `make peers`."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from keras_leaf.data.drawn import draw_leaf
from keras_leaf.models.backbones import BACKBONES, backbone_features, keras

TOLERANCE = 1e-3


def difference_from_timm(name: str, peers: Path) -> float:
    images = draw_leaf(np.random.default_rng(0), "rust", (160, 128))[0][None].astype(np.float32)
    image = keras.Input(images.shape[1:])
    ours = np.asarray(keras.Model(image, backbone_features(image, name, "imagenet").top)(images))
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "in.npy"), Path(scratch, "out.npy")
        np.save(source, images)
        script = Path(__file__).parent / "peers" / "timm_features.py"
        model = BACKBONES[name].imagenet.repository.removeprefix("timm/")
        subprocess.run([peers, script, model, source, target], check=True)
        return float(np.abs(ours - np.load(target)).max())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, default=".venv-peers/bin/python")
    peers = parser.parse_args().peers
    differences = {name: difference_from_timm(name, peers) for name, own in BACKBONES.items() if own.imagenet}
    print("Largest differences from timm:", differences)
    raise SystemExit(not all(difference <= TOLERANCE for difference in differences.values()))
