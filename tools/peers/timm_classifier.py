"""The timm peer: fine-tune MobileNetV2 on a split folder of classes, in the peers' environment."""

import argparse
import json
import multiprocessing
import time
from pathlib import Path

import timm
import torch
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

SIZE = 224
TO_INPUT = [
    v2.ToImage(),
    v2.ToDtype(torch.float32, scale=True),
    v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
]
PLAIN = v2.Compose([v2.Resize((SIZE, SIZE)), *TO_INPUT])
AUGMENTED = v2.Compose(
    [v2.RandomResizedCrop(SIZE, scale=(0.6, 1)), v2.RandomHorizontalFlip(), v2.RandomVerticalFlip(), *TO_INPUT]
)


def build(classes: int, pretrained: bool) -> torch.nn.Module:
    model = timm.create_model("mobilenetv2_100.ra_in1k", pretrained=pretrained, num_classes=classes)
    return model.to(memory_format=torch.channels_last)


def logits(model: torch.nn.Module, images: torch.Tensor) -> torch.Tensor:
    with torch.autocast("cpu", torch.bfloat16):
        return model(images.to(memory_format=torch.channels_last)).float()


@torch.inference_mode()
def accuracy(model: torch.nn.Module, folder: Path) -> float:
    photos = ImageFolder(folder, PLAIN)
    model.eval()
    right = sum((logits(model, x).argmax(1) == y).sum().item() for x, y in DataLoader(photos, 32, num_workers=1))
    return right / len(photos)


def train(data: Path, out: Path, epochs: int) -> None:
    torch.manual_seed(0)
    photos = ImageFolder(data / "train", AUGMENTED)
    batches = DataLoader(photos, 32, shuffle=True, num_workers=1, drop_last=True)
    model = build(len(photos.classes), pretrained=True)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.01, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-3, total_steps=epochs * len(batches), pct_start=0.1)
    start = time.perf_counter()
    for _ in range(epochs):
        for images, labels in batches:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits(model, images), labels).backward()
            optimizer.step()
            schedule.step()
    record = {"labels": photos.classes, "epochs": epochs, "minutes": (time.perf_counter() - start) / 60}
    record |= {split: accuracy(model, data / split) for split in ("val", "test")}
    out.mkdir(parents=True, exist_ok=True)
    torch.save(model.state_dict(), out / "timm.pt")
    (out / "timm.json").write_text(json.dumps(record))
    print(record)


if __name__ == "__main__":
    multiprocessing.set_start_method("fork")  # as in run.py
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--epochs", type=int, default=3)
    train(**vars(parser.parse_args()))
