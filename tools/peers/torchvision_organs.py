"""Train torchvision's Mask R-CNN on MobileNetV2 for a fixed time, on COCO splits with masks, and score it."""

import argparse
import json
import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from torchvision import ops, tv_tensors
from torchvision.models.detection import MaskRCNN, faster_rcnn, mask_rcnn
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.ops.feature_pyramid_network import LastLevelMaxPool
from torchvision.transforms import v2

BATCH, RATE, WARM_UP_SHARE = 4, 0.001, 0.05
AUGMENT = v2.Compose(
    [
        v2.RandomHorizontalFlip(),
        v2.RandomVerticalFlip(),
        v2.RandomAffine(180, (0.1, 0.1), (0.7, 1.4), interpolation=v2.InterpolationMode.BILINEAR),
        v2.ColorJitter(0.2, 0.2),
    ]
)


class Pyramid(torch.nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = timm.create_model("mobilenetv2_100.ra_in1k", True, features_only=True, out_indices=(1, 2, 3, 4))
        self.fpn = ops.FeaturePyramidNetwork(self.body.feature_info.channels(), width, LastLevelMaxPool())
        self.out_channels = width

    def forward(self, images: torch.Tensor) -> dict[str, torch.Tensor]:
        maps = self.body(images.contiguous(memory_format=torch.channels_last))
        return self.fpn({str(level): features for level, features in enumerate(maps)})


def build(classes: int, size: int, width: int) -> MaskRCNN:
    """A `width` of 256 gives the stock heads. Narrower ones take many more steps in the same time."""
    return MaskRCNN(
        Pyramid(width),
        min_size=size,
        max_size=2 * size,
        rpn_anchor_generator=AnchorGenerator([(16,), (32,), (64,), (128,), (256,)], [(0.5, 1, 2)] * 5),
        rpn_pre_nms_top_n_train=300,
        rpn_post_nms_top_n_train=200,
        box_batch_size_per_image=64,
        box_head=faster_rcnn.TwoMLPHead(width * 49, 4 * width),
        box_predictor=faster_rcnn.FastRCNNPredictor(4 * width, classes + 1),
        mask_head=mask_rcnn.MaskRCNNHeads(width, (width,) * 4, 1),
        mask_predictor=mask_rcnn.MaskRCNNPredictor(width, width, classes + 1),
    ).to(memory_format=torch.channels_last)


def photo(folder: Path, record: dict) -> torch.Tensor:
    return v2.functional.pil_to_tensor(Image.open(folder / record["file_name"]).convert("RGB"))


def examples(folder: Path, size: int) -> Iterator[tuple[torch.Tensor, dict[str, torch.Tensor]]]:
    coco, decoded = COCO(folder / "annotations.json"), []
    for record in coco.imgs.values():
        labels = coco.imgToAnns[record["id"]]
        masks = tv_tensors.Mask(np.stack([coco.annToMask(label) for label in labels]))
        pair = v2.Resize(size)(tv_tensors.Image(photo(folder, record)), masks)
        decoded.append((*pair, torch.tensor([label["category_id"] for label in labels])))
    while True:
        for index in torch.randperm(len(decoded)):
            image, masks = AUGMENT(*decoded[index][:2])
            kept = masks.any(2).sum(1).gt(1) & masks.any(1).sum(1).gt(1)
            boxes = ops.masks_to_boxes(masks[kept]) + torch.tensor([0, 0, 1, 1])
            yield image / 255, {"boxes": boxes, "masks": masks[kept], "labels": decoded[index][2][kept]}


@torch.no_grad()
def score(model: MaskRCNN, folder: Path) -> dict[str, float]:
    coco, found = COCO(folder / "annotations.json"), []
    for record in coco.imgs.values():
        (result,) = model([photo(folder, record) / 255])
        for label, confidence, mask in zip(result["labels"], result["scores"], result["masks"], strict=True):
            runs = coco_mask.encode(np.asfortranarray(mask[0].numpy() > 0.5))
            found.append(
                {"image_id": record["id"], "category_id": int(label), "score": float(confidence), "segmentation": runs}
            )
    coco.dataset.setdefault("info", {})
    judge = COCOeval(coco, coco.loadRes(found), "segm")
    judge.evaluate()
    judge.accumulate()
    judge.summarize()
    return {"mask_ap": judge.stats[0], "mask_ap50": judge.stats[1]}


def train(data: Path, out: Path, minutes: float, size: int, width: int) -> None:
    torch.manual_seed(0)
    model = build(len(COCO(data / "train" / "annotations.json").cats), size, width)
    optimizer = torch.optim.AdamW(model.parameters(), RATE, weight_decay=0.02)
    feed, began, steps = examples(data / "train", size), time.monotonic(), 0
    while (done := (time.monotonic() - began) / (60 * minutes)) < 1:
        optimizer.param_groups[0]["lr"] = RATE * min(0.05 + done / WARM_UP_SHARE, (1 + math.cos(math.pi * done)) / 2)
        images, targets = zip(*(next(feed) for _ in range(BATCH)), strict=True)
        loss = sum(model(list(images), list(targets)).values())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if (steps := steps + 1) % 50 == 0:
            print(f"step {steps}  {done:.0%}  loss {loss.item():.3f}", flush=True)
    out.mkdir(parents=True, exist_ok=True)
    torch.save(model.state_dict(), out / "torchvision.pt")
    record = {"steps": steps, "minutes": minutes, "threads": torch.get_num_threads(), "width": width}
    record |= {split: score(model.eval(), data / split) for split in ("val", "test")}
    (out / "torchvision.json").write_text(json.dumps(record, indent=2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--size", type=int, default=384)
    parser.add_argument("--width", type=int, default=64)
    train(**vars(parser.parse_args()))
