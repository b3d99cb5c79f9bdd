"""ImageNet weights, from timm's safetensors files."""

import logging
import re
from dataclasses import dataclass

import keras
from keras import layers
from safetensors import SafetensorError
from safetensors.numpy import load_file

from keras_leaf.errors import InputError

FILE = "model.safetensors"


@dataclass(frozen=True)
class TimmWeights:
    repository: str
    norm_of: dict[str, str]  # from a convolution's name to its norm's; the first pattern that matches applies
    head: tuple[str, ...]  # how the tensors after the pooling begin, which only ImageNet's classes need


def weights_file(repository: str) -> str:
    import huggingface_hub

    if isinstance(cached := huggingface_hub.try_to_load_from_cache(repository, FILE), str):
        return cached
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return huggingface_hub.hf_hub_download(repository, FILE)
    except Exception as error:  # the hub raises its HTTP client's errors as well as its own
        raise InputError(
            f"{repository}: cannot download the ImageNet weights ({type(error).__name__}). Connect to the network, "
            f"or get {FILE} from https://huggingface.co/{repository} and add --set model.weights=PATH."
        ) from error


def load_timm_weights(network: keras.Model, file: str, layout: TimmWeights) -> None:
    """Fill every layer, and use every tensor but the head's."""
    try:
        tensors = load_file(file)
        for layer in network.layers:
            if isinstance(layer, layers.DepthwiseConv2D):
                layer.set_weights([tensors.pop(f"{layer.name}.weight").transpose(2, 3, 0, 1)])
            elif isinstance(layer, layers.Conv2D):
                layer.set_weights([tensors.pop(f"{layer.name}.weight").transpose(2, 3, 1, 0)])
            elif isinstance(layer, layers.BatchNormalization):
                norm = _timm_norm(layer.name.removesuffix("_norm"), layout.norm_of)
                parts = ("weight", "bias", "running_mean", "running_var")
                layer.set_weights([tensors.pop(f"{norm}.{part}") for part in parts])
        if left := [name for name in tensors if not name.startswith(layout.head) and not name.endswith("_tracked")]:
            raise ValueError(f"it has an extra tensor, {left[0]}")
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise InputError(f"{file}: not this backbone's timm weights ({error}). Check model.weights.") from None


def _timm_norm(convolution: str, norm_of: dict[str, str]) -> str:
    renamed = (re.sub(pattern, norm, convolution) for pattern, norm in norm_of.items())
    return next((name for name in renamed if name != convolution), f"{convolution}_norm")
