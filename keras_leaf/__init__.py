"""Tell from photos which leaves are sick, with what, and how badly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from keras_leaf import models
    from keras_leaf.errors import InputError
    from keras_leaf.inference.diagnosis import Diagnoser
    from keras_leaf.inference.loading import load
    from keras_leaf.workflows.downloading import download_data
    from keras_leaf.workflows.evaluation import evaluate_model
    from keras_leaf.workflows.exporting import export_model
    from keras_leaf.workflows.fitting import fit
    from keras_leaf.workflows.masking import make_masks
    from keras_leaf.workflows.prediction import diagnose_to_folder, predict_to_folder

__all__ = [
    "Diagnoser",
    "InputError",
    "diagnose_to_folder",
    "download_data",
    "evaluate_model",
    "export_model",
    "fit",
    "load",
    "make_masks",
    "models",
    "predict_to_folder",
]

# Imported on first use, so that predicting never waits for TensorFlow.
_MODULE_OF = {
    "Diagnoser": "inference.diagnosis",
    "InputError": "errors",
    "diagnose_to_folder": "workflows.prediction",
    "download_data": "workflows.downloading",
    "evaluate_model": "workflows.evaluation",
    "export_model": "workflows.exporting",
    "fit": "workflows.fitting",
    "load": "inference.loading",
    "make_masks": "workflows.masking",
    "predict_to_folder": "workflows.prediction",
}


def __getattr__(name: str) -> Any:
    if name == "models":
        return import_module("keras_leaf.models")
    if name in _MODULE_OF:
        return getattr(import_module(f"keras_leaf.{_MODULE_OF[name]}"), name)
    raise AttributeError(f"module 'keras_leaf' has no attribute '{name}'")
