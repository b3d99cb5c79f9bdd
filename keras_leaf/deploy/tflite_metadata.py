"""Put the card into a TFLite file, with the standard metadata that MediaPipe reads.

No metadata writer installs beside this TensorFlow, so the few tables are built by their slots in metadata_schema.fbs.
"""

import copy
import zipfile
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from keras_leaf.card import CARD_KEY, INPUT_NAME, Card

LABEL_FILE = "labels.txt"
FEATURE_PROPERTIES, IMAGE_PROPERTIES = 1, 2
RGB = NORMALISATION = 1
AXIS_LABELS, VALUE_LABELS = 2, 3
LABELLING = {"probabilities": AXIS_LABELS, "logits": AXIS_LABELS, "classes": VALUE_LABELS}


def packed(lite: schema.ModelT) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(lite.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def save_with_metadata(lite: schema.ModelT, card: Card, path: Path) -> None:
    lite = copy.copy(lite)
    lite.buffers, lite.metadata = list(lite.buffers), list(lite.metadata or [])
    for name, content in ((CARD_KEY, card.to_json().encode()), ("TFLITE_METADATA", _standard_metadata(card))):
        lite.metadata.append(schema.MetadataT(name=name, buffer=len(lite.buffers)))
        lite.buffers.append(schema.BufferT(data=np.frombuffer(content, np.uint8)))
    path.write_bytes(packed(lite))
    with zipfile.ZipFile(path, "a") as archive:  # the standard keeps labels in a zip at the file's end
        archive.writestr(zipfile.ZipInfo(LABEL_FILE), "".join(f"{name}\n" for name in card.label_names))


def _standard_metadata(card: Card) -> bytes:
    builder = flatbuffers.Builder()
    text = builder.CreateString

    def table(offsets: dict[int, int], numbers: dict[int, int] | None = None) -> int:
        builder.StartObject(8)
        for slot, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        for slot, number in (numbers or {}).items():
            builder.PrependUint8Slot(slot, number, 0)
        return builder.EndObject()

    def vector(*offsets: int) -> int:
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    mean, deviation = (builder.CreateNumpyVector(np.array([value], np.float32)) for value in (0, 1))
    unchanged = table({1: table({0: mean, 1: deviation})}, {0: NORMALISATION})
    rgb = table({1: table({}, {0: RGB})}, {0: IMAGE_PROPERTIES})
    image = table({0: text(INPUT_NAME), 3: rgb, 4: vector(unchanged)})
    outputs = []
    for name in card.outputs:
        fields = {0: text(name), 3: table({1: table({})}, {0: FEATURE_PROPERTIES})}
        if name in LABELLING:
            fields[6] = vector(table({0: text(LABEL_FILE)}, {2: LABELLING[name]}))
        outputs.append(table(fields))
    graph = table({2: vector(image), 3: vector(*outputs)})
    model = table({0: text(f"keras_leaf {card.task}"), 3: vector(graph), 7: text("1.0.0")})
    builder.Finish(model, file_identifier=b"M001")
    return bytes(builder.Output())
