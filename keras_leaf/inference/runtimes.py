"""Run a model file of any format on one input, from any thread."""

import os
import threading
from abc import ABC, abstractmethod
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from keras_leaf.card import CARD_KEY, INPUT_NAME
from keras_leaf.errors import InputError
from keras_leaf.framework import silenced, start_keras

SAVED_MODEL_CARD = "assets.extra/card.json"
Outputs = dict[str, np.ndarray]


class Runtime(ABC):
    @abstractmethod
    def __init__(self, path: Path) -> None: ...

    @abstractmethod
    def outputs(self, image: np.ndarray) -> Outputs:
        """From one uint8 input of the model's size to its outputs by name, all without the batch axis."""

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """For a model with one output."""
        (output,) = self.outputs(image).values()
        return output

    def embedded_card(self) -> str | bytes | None:
        return None


class Lite(Runtime):
    """One single-threaded interpreter for each caller: photos in parallel beat a parallel model."""

    def __init__(self, path: Path) -> None:
        self.content = path.read_bytes()
        with silenced():  # the first interpreter announces its delegate
            self.idle = [self._interpreter()]
        self.input = self.idle[0].get_input_details()[0]["index"]
        self.index_of = {result["name"]: result["index"] for result in self.idle[0].get_output_details()}

    def _interpreter(self) -> Any:
        from ai_edge_litert.interpreter import Interpreter

        interpreter = Interpreter(model_content=self.content, num_threads=1)
        interpreter.allocate_tensors()
        return interpreter

    def outputs(self, image: np.ndarray) -> Outputs:
        try:
            interpreter = self.idle.pop()
        except IndexError:
            interpreter = self._interpreter()
        interpreter.tensor(self.input)()[0] = image
        interpreter.invoke()
        outputs = {name: interpreter.get_tensor(index)[0] for name, index in self.index_of.items()}
        self.idle.append(interpreter)
        return outputs

    def embedded_card(self) -> bytes | None:
        from ai_edge_litert.schema_py_generated import Model

        model = Model.GetRootAs(self.content)
        for entry in map(model.Metadata, range(model.MetadataLength())):
            if entry.Name() == CARD_KEY.encode():
                return model.Buffers(entry.Buffer()).DataAsNumpy().tobytes()
        return None


class Onnx(Runtime):
    def __init__(self, path: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        with silenced():
            import onnxruntime

            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = 1
            self.session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def outputs(self, image: np.ndarray) -> Outputs:
        batches = self.session.run(None, {INPUT_NAME: image[None].astype(np.float32)})
        return {result.name: batch[0] for result, batch in zip(self.session.get_outputs(), batches, strict=True)}

    def embedded_card(self) -> str | None:
        return self.session.get_modelmeta().custom_metadata_map.get(CARD_KEY)


class SavedModel(Runtime):
    def __init__(self, path: Path) -> None:
        self.path = path
        start_keras()
        with silenced():
            self.module = import_module("tensorflow").saved_model.load(path)

    def outputs(self, image: np.ndarray) -> Outputs:
        batches = self.module.signatures["serving_default"](image=image[None].astype(np.float32))
        return {name: batch.numpy()[0] for name, batch in batches.items()}

    def embedded_card(self) -> bytes | None:
        card = self.path / SAVED_MODEL_CARD
        return card.read_bytes() if card.is_file() else None


class Keras(Runtime):
    def __init__(self, path: Path) -> None:
        import_module("keras_leaf.models")  # starts Keras, and registers our layers
        keras = import_module("keras")
        try:
            self.model = keras.saving.load_model(path, compile=False, safe_mode=True)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{path}: Keras cannot load it. It is damaged, or has layers of your own: then use model.tflite, "
                "or import the module that registers them and call keras_leaf from Python."
            ) from error
        self.model.jit_compile = keras.backend.backend() == "jax"
        self.lock = threading.Lock()

    def outputs(self, image: np.ndarray) -> Outputs:
        with self.lock:
            batches = self.model.predict_on_batch(image[None].astype(np.float32))
        named = batches if isinstance(batches, dict) else {self.model.output_names[0]: batches}
        return {name: batch[0] for name, batch in named.items()}


RUNTIME_OF_SUFFIX: dict[str, type[Runtime]] = {".tflite": Lite, ".onnx": Onnx, ".keras": Keras}


def open_runtime(path: Path) -> Runtime:
    kind = SavedModel if path.is_dir() else RUNTIME_OF_SUFFIX.get(path.suffix.lower())
    if kind is None:
        raise InputError(f"{path}: not a model. Give a run folder, a .tflite or .onnx file, or a SavedModel folder.")
    try:
        return kind(path)
    except InputError, ImportError:
        raise
    except Exception as error:  # each runtime has error types of its own
        raise InputError(
            f"{path}: the model is damaged, or not from keras_leaf. Restore or export it again."
        ) from error
