"""Teach MobileNetV2 what DINOv2 sees in leaves, and write the weights that tomato-field starts from.

It reads the training split of the folder that field_data.py writes, and runs in the peers' environment.
A few hundred field photos are too few to learn from by their labels alone, so the student also copies the
teacher's features, for each picture as a whole and for each of its patches.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel

GRID = 12  # the teacher's patches of 14 px line up with the student's map at stride 16
TEACHER_BLOCKS, PATCH_BLOCK, PATCH_AXES = (6, 9, 12), 9, 96
FROZEN_STAGES = 3
PROBE_PENALTY, LAB_WEIGHT = 1000, 0.2
BATCH = 32
OTHER = "other"


def read(paths: list[Path], side: int) -> Tensor:
    pictures = [Image.open(path).convert("RGB").resize((side, side), Image.Resampling.BILINEAR) for path in paths]
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 255


def standardised(pictures: Tensor) -> Tensor:
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return (pictures - mean) / deviation


@torch.inference_mode()
def teacher_features(paths: list[Path]) -> dict[str, Tensor]:
    """Standardised: `whole` for each picture, and `patches` along their main axes."""
    teacher = AutoModel.from_pretrained("facebook/dinov2-small").eval().bfloat16()

    def tokens(chosen: list[Path]) -> dict[int, Tensor]:
        states = teacher(standardised(read(chosen, 14 * GRID)).bfloat16(), output_hidden_states=True).hidden_states
        return {block: teacher.layernorm(states[block]).float() for block in TEACHER_BLOCKS}

    sample = tokens(paths[:: len(paths) // 256])[PATCH_BLOCK][:, 1:].flatten(0, 1)
    _, strengths, axes = torch.pca_lowrank(sample, PATCH_AXES)
    axes = axes / strengths.sqrt()  # half whitened, or leaf against background would outweigh all else
    centre, whole, patches = sample.mean(0), [], []
    axes /= ((sample - centre) @ axes).std()
    for start in range(0, len(paths), 8):
        found = tokens(paths[start : start + 8])
        whole.append(torch.cat([part for x in found.values() for part in (x[:, 0], x[:, 1:].mean(1))], 1))
        patches.append(((found[PATCH_BLOCK][:, 1:] - centre) @ axes).mT.unflatten(2, (GRID, GRID)).half())
    features = torch.cat(whole)
    return {"whole": (features - features.mean(0)) / features.std(0), "patches": torch.cat(patches)}


def soft_labels(features: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """What a strongly regularised linear probe makes of each picture. It smooths over PlantDoc's wrong labels."""
    probe = nn.Linear(features.shape[1], int(labels[weights > 0].max()) + 1)
    known = weights > 0
    shown, truth, weights = features[known], labels[known], weights[known]
    optimiser = torch.optim.LBFGS(probe.parameters(), max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        errors = functional.cross_entropy(probe(shown), truth, reduction="none")
        total = (weights @ errors + PROBE_PENALTY * probe.weight.square().sum()) / weights.sum()
        total.backward()
        return total

    optimiser.step(loss)
    return probe(features).softmax(1).detach()


class Student(nn.Module):
    """The backbone, with heads on the maps that keras_leaf's classifier pools."""

    def __init__(self, classes: int, whole: int) -> None:
        super().__init__()
        self.net = timm.create_model("mobilenetv2_100.ra_in1k", pretrained=True, num_classes=0)
        self.frozen = nn.Sequential(self.net.conv_stem, self.net.bn1, self.net.blocks[:FROZEN_STAGES])
        self.frozen.requires_grad_(False)
        self.norm, self.logits, self.whole = nn.BatchNorm1d(1408), nn.Linear(1408, classes + 1), nn.Linear(1408, whole)
        self.fine, self.coarse = nn.Conv2d(96, 256, 1), nn.Conv2d(320, 256, 1)
        self.patches = nn.Conv2d(256, PATCH_AXES, 1)
        for head in (self.logits, self.whole, self.patches):
            nn.init.zeros_(head.weight)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        at8 = self.frozen.eval()(standardised(pictures).contiguous(memory_format=torch.channels_last))
        at16 = self.net.blocks[FROZEN_STAGES:5](at8)
        at32 = self.net.blocks[5:](at16)
        top = self.net.bn2(self.net.conv_head(at32))
        pooled = self.norm(torch.cat([x.float().mean((2, 3)) for x in (at8, at16, top)], 1))
        mixed = self.fine(at16) + functional.interpolate(self.coarse(at32), scale_factor=2)
        logits = self.logits(functional.dropout(pooled, 0.3, self.training))
        return logits.float(), self.whole(pooled).float(), self.patches(mixed.relu()).float()


def varied(pictures: Tensor, patches: Tensor) -> tuple[Tensor, Tensor]:
    """Mirrored and turned together, and relit."""
    for axis in (2, 3):
        if torch.rand(1) < 0.5:
            pictures, patches = pictures.flip(axis), patches.flip(axis)
    if torch.rand(1) < 0.5:
        pictures, patches = pictures.mT, patches.mT
    count = len(pictures)
    gain = (1 + 0.12 * torch.randn(count, 1, 1, 1)) * (1 + 0.04 * torch.randn(count, 3, 1, 1))
    return (pictures * gain + 0.04 * torch.randn(count, 1, 1, 1)).clamp(0, 1), patches


def distil(paths: list[Path], teacher: dict[str, Tensor], steps: int) -> Student:
    names = [*sorted({path.parent.name for path in paths} - {OTHER}), OTHER]
    labels = torch.tensor([names.index(path.parent.name) for path in paths])
    other, lab = labels == len(names) - 1, torch.tensor(["___" in path.name for path in paths])
    soft = soft_labels(teacher["whole"], labels, torch.where(lab, LAB_WEIGHT, 1.0) * ~other)
    trust = (torch.where(lab, 0.95, 0.4) * ~other)[:, None]
    targets = trust * functional.one_hot(labels)[:, :-1] + (1 - trust) * soft

    student = Student(len(names) - 1, teacher["whole"].shape[1]).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(student.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.0015, steps, pct_start=0.05)
    began, losses = time.monotonic(), []
    for step in range(1, steps + 1):
        chosen = torch.multinomial(torch.where(lab, 0.7, 1.0), BATCH)
        pictures, patches = varied(read([paths[index] for index in chosen], 16 * GRID), teacher["patches"][chosen])
        with torch.autocast("cpu"):
            logits, whole, found = student(pictures)
        parts = [
            functional.cross_entropy(logits[:, :-1], targets[chosen]),
            0.3 * functional.binary_cross_entropy_with_logits(logits[:, -1], other[chosen].float()),
            4 * functional.mse_loss(whole, teacher["whole"][chosen]),
            4 * functional.mse_loss(found, patches.float()),
        ]
        optimiser.zero_grad()
        sum(parts).backward()
        optimiser.step()
        schedule.step()
        losses.append([part.item() for part in parts])
        if step % 250 == 0:
            print(step, f"{time.monotonic() - began:.0f} s", np.mean(losses[-250:], axis=0).round(3), flush=True)
    return student


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path, help="a .safetensors file, for the recipe's model.weights")
    parser.add_argument("--steps", type=int, default=8500)
    options = parser.parse_args()
    torch.manual_seed(0)
    files = sorted((options.data / "train").glob("*/*"))
    weights = distil(files, teacher_features(files), options.steps).net.state_dict()
    save_file({name: tensor.contiguous() for name, tensor in weights.items()}, options.out)
