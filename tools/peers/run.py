"""Run one peer from photos to a CSV file, in the peers' environment, and print the seconds after its warm-up.

Speed does not depend on the weights, so the peers run untrained here.
"""

import csv
import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

os.environ.update(YOLO_OFFLINE="true", YOLO_VERBOSE="false", YOLO_AUTOINSTALL="false", ORT_DISABLE_TELEMETRY="1")
Peer = Callable[[list[Path]], Iterator[tuple[object, ...]]]
CORES = os.process_cpu_count()


def prepare(work: Path) -> None:
    """Write the peers' model files."""
    import smp_lesions
    import torch
    from ultralytics import YOLO
    from ultralytics.data.augment import classify_transforms

    yolo = YOLO("yolo11n-cls.yaml")
    yolo.model.transforms = classify_transforms(224)
    yolo.save(work / "yolo.pt")
    YOLO(work / "yolo.pt").export(format="onnx", imgsz=224)
    for size in (640, 288):  # its default, and the input of `leaves`
        YOLO("yolo11n-seg.yaml").save(work / f"yolo-seg-{size}.pt")
        YOLO(work / f"yolo-seg-{size}.pt").export(format="onnx", imgsz=size)
    example = torch.zeros(1, 3, smp_lesions.HEIGHT, smp_lesions.WIDTH)
    torch.onnx.export(smp_lesions.build(False).eval(), (example,), work / "smp.onnx", external_data=False)


def ultralytics(path: Path, batch: int) -> Peer:
    import torch
    from ultralytics import YOLO

    model = YOLO(path, task="classify")

    def run(photos: list[Path]) -> Iterator[tuple[object, ...]]:
        source = photos[0] if len(photos) == 1 else photos[0].parent
        for result in model.predict(source, imgsz=224, batch=batch, stream=True):
            torch.set_num_threads(CORES)  # by itself it leaves a core idle
            yield result.path, result.probs.top1, float(result.probs.top1conf)

    return run


def ultralytics_seg(path: Path) -> Peer:
    import torch
    from ultralytics import YOLO

    model = YOLO(path, task="segment")

    def run(photos: list[Path]) -> Iterator[tuple[object, ...]]:
        for result in model.predict(photos[0] if len(photos) == 1 else photos[0].parent, stream=True):
            torch.set_num_threads(CORES)
            yield result.path, len(result.boxes)

    return run


def timm() -> Peer:
    import timm_classifier
    import torch
    from torchvision.datasets.folder import pil_loader

    model = timm_classifier.build(10, pretrained=False).eval()

    def load(paths: list[Path]) -> tuple[list[Path], torch.Tensor]:
        return paths, torch.stack([timm_classifier.PLAIN(pil_loader(path)) for path in paths])

    @torch.inference_mode()
    def run(photos: list[Path]) -> Iterator[tuple[object, ...]]:
        workers = CORES if len(photos) > 1 else 0
        for paths, images in torch.utils.data.DataLoader(photos, 8, collate_fn=load, num_workers=workers):
            confidences, labels = timm_classifier.logits(model, images).softmax(1).max(1)
            yield from zip(paths, labels.tolist(), confidences.tolist(), strict=True)

    return run


def smp() -> Peer:
    import smp_lesions

    model = smp_lesions.build(pretrained=False).eval()
    return lambda photos: ((path, smp_lesions.severity(smp_lesions.predict(model, path))) for path in photos)


PEERS: dict[str, Callable[[Path], Peer]] = {
    "ultralytics": lambda work: ultralytics(work / "yolo.pt", 8),
    "ultralytics-onnx": lambda work: ultralytics(work / "yolo.onnx", 1),
    "ultralytics-seg": lambda work: ultralytics_seg(work / "yolo-seg-640.pt"),
    "timm": lambda work: timm(),
    "smp": lambda work: smp(),
}


def main(name: str, work: str, folder: str = "") -> None:
    if name == "prepare":
        return prepare(Path(work))
    run, photos = PEERS[name](Path(work)), sorted(Path(folder).iterdir())
    if len(photos) > 1:
        list(run(photos[:1]))
    start = time.perf_counter()
    with Path(work, "peer.csv").open("w", newline="") as file:
        csv.writer(file).writerows(run(photos))
    return print(time.perf_counter() - start)


if __name__ == "__main__":
    multiprocessing.set_start_method("fork")  # any other loader worker would import torch again, on the clock
    main(*sys.argv[1:])
