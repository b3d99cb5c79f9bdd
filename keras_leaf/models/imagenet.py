"""ImageNet weights, from timm's safetensors files."""

import logging
import re

import keras
from keras import layers
from safetensors import SafetensorError
from safetensors.numpy import load_file

from keras_leaf.errors import InputError

FILE = "model.safetensors"
# Where timm names a norm by its place in the block, not after its convolution.
NORM_OF = [
    (r"^conv_stem$", "bn1"),
    (r"^conv_head$", "bn2"),
    (r"^(blocks\.0\.0)\.conv_dw$", r"\1.bn1"),
    (r"^(blocks\.0\.0)\.conv_pw$", r"\1.bn2"),
    (r"^(blocks\.\d+\.\d+)\.conv(_pw)?$", r"\1.bn1"),
    (r"\.conv_dw$", ".bn2"),
    (r"\.conv_pwl$", ".bn3"),
    (r"\.conv$", ".bn"),
]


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


def load_timm_weights(network: keras.Model, file: str, unused: tuple[str, ...]) -> None:
    """Fill every layer, and use every tensor but those whose names start with one of `unused`."""
    try:
        tensors = load_file(file)
        for layer in network.layers:
            if isinstance(layer, layers.DepthwiseConv2D):
                layer.set_weights([tensors.pop(f"{layer.name}.weight").transpose(2, 3, 0, 1)])
            elif isinstance(layer, layers.Conv2D):
                layer.set_weights([tensors.pop(f"{layer.name}.weight").transpose(2, 3, 1, 0)])
            elif isinstance(layer, layers.BatchNormalization):
                norm = _timm_norm(layer.name.removesuffix("_norm"))
                parts = ("weight", "bias", "running_mean", "running_var")
                layer.set_weights([tensors.pop(f"{norm}.{part}") for part in parts])
        if left := [name for name in tensors if not name.startswith(unused) and not name.endswith("_tracked")]:
            raise ValueError(f"it has an extra tensor, {left[0]}")
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise InputError(f"{file}: not this backbone's timm weights ({error}). Check model.weights.") from None


def _timm_norm(convolution: str) -> str:
    return next(re.sub(pattern, norm, convolution) for pattern, norm in NORM_OF if re.search(pattern, convolution))
