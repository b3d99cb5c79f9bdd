"""The segmentation_models.pytorch peer: DeepLabV3+ on MobileNetV2 at 512×256, trained on BRACOL."""

import argparse
import json
import time
from pathlib import Path

import cv2
import numpy as np
import segmentation_models_pytorch as smp
import torch

WIDTH, HEIGHT, CLASSES = 512, 256, 3
MEAN, DEVIATION = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])


def build(pretrained: bool) -> torch.nn.Module:
    weights = "imagenet" if pretrained else None
    model = smp.DeepLabV3Plus("tu-mobilenetv2_100", encoder_weights=weights, classes=CLASSES)
    return model.to(memory_format=torch.channels_last)


def load(path: Path) -> tuple[torch.Tensor, tuple[int, int]]:
    """The model's input, and the photo's height and width."""
    photo = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    small = cv2.resize(photo, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    return torch.from_numpy((small - MEAN) / DEVIATION).permute(2, 0, 1), photo.shape[:2]


def true_mask(photo: Path) -> np.ndarray:
    path = photo.parents[2] / "annotations" / photo.parent.name / f"{photo.stem}_mask.png"
    colours = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    return np.where(colours[..., 0] > 0, 2, colours[..., 1] > 0).astype(np.uint8)


@torch.inference_mode()
def predict(model: torch.nn.Module, path: Path) -> np.ndarray:
    image, size = load(path)
    logits = model(image[None].contiguous(memory_format=torch.channels_last))
    return torch.nn.functional.interpolate(logits, size, mode="bilinear")[0].max(0).indices.numpy()


def severity(mask: np.ndarray) -> float:
    return np.count_nonzero(mask == 2) / max(1, np.count_nonzero(mask))


def score(model: torch.nn.Module, folder: Path) -> dict[str, float]:
    matrix, pairs = np.zeros((CLASSES, CLASSES)), []
    for path in sorted(folder.iterdir()):
        truth, mask = true_mask(path), predict(model, path)
        matrix += np.bincount((CLASSES * truth + mask).ravel(), minlength=CLASSES**2).reshape(CLASSES, CLASSES)
        pairs.append((severity(truth), severity(mask)))
    true, predicted = np.array(pairs).T
    spread = true.var() + predicted.var() + (true.mean() - predicted.mean()) ** 2
    overlaps = np.diag(matrix) / (matrix.sum(0) + matrix.sum(1) - np.diag(matrix))
    return {"miou": overlaps.mean(), "ccc": 2 * np.cov(true, predicted, bias=True)[0, 1] / spread}


def train(data: Path, out: Path, epochs: int, batch_size: int = 4) -> None:
    torch.manual_seed(0)
    paths = sorted((data / "images" / "train").iterdir())
    images = torch.stack([load(path)[0] for path in paths])
    small = [cv2.resize(true_mask(path), (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST_EXACT) for path in paths]
    masks = torch.from_numpy(np.stack(small))
    model = build(pretrained=True)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    steps = epochs * -(-len(paths) // batch_size)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-3, total_steps=steps, pct_start=0.1)
    dice = smp.losses.DiceLoss("multiclass")
    start = time.perf_counter()
    for _ in range(epochs):
        for chosen in torch.randperm(len(paths)).split(batch_size):
            flips = [axis for axis in (-1, -2) if torch.rand(1) < 0.5]
            batch, truth = images[chosen].flip(flips), masks[chosen].flip(flips).long()
            logits = model(batch.contiguous(memory_format=torch.channels_last)).contiguous()
            optimizer.zero_grad()
            (torch.nn.functional.cross_entropy(logits, truth) + dice(logits, truth)).backward()
            optimizer.step()
            schedule.step()
    record = {"epochs": epochs, "minutes": (time.perf_counter() - start) / 60}
    record |= {split: score(model.eval(), data / "images" / split) for split in ("val", "test")}
    out.mkdir(parents=True, exist_ok=True)
    torch.save(model.state_dict(), out / "smp.pt")
    (out / "smp.json").write_text(json.dumps(record))
    print(record)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--epochs", type=int, default=10)
    train(**vars(parser.parse_args()))
