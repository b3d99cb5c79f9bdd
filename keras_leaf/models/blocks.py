"""The convolution blocks that every network is made of."""

from keras import KerasTensor, layers

Shape = tuple[int, int, int]
Kernel = int | tuple[int, int]

# Keras's 0.99 leaves stale statistics after a short run.
NORM_MOMENTUM = 0.9


def conv(
    x: KerasTensor,
    filters: int,
    kernel: int = 1,
    *,
    name: str,
    strides: int = 1,
    dilation: int = 1,
    activation: str | None = "relu",
) -> KerasTensor:
    """Convolve, normalise, activate."""
    x, padding = _padded(x, kernel, strides, name)
    x = layers.Conv2D(filters, kernel, strides, padding, dilation_rate=dilation, use_bias=False, name=name)(x)
    return normalise(x, activation, name)


def depthwise(
    x: KerasTensor, kernel: Kernel = 3, *, name: str, strides: int = 1, dilation: int = 1, activation: str | None = None
) -> KerasTensor:
    x, padding = _padded(x, kernel, strides, name)
    x = layers.DepthwiseConv2D(kernel, strides, padding, dilation_rate=dilation, use_bias=False, name=name)(x)
    return normalise(x, activation, name)


def separable(x: KerasTensor, filters: int, kernel: int = 3, *, name: str, dilation: int = 1) -> KerasTensor:
    """A depthwise and a pointwise convolution, normalised once."""
    x = layers.DepthwiseConv2D(kernel, padding="same", dilation_rate=dilation, use_bias=False, name=f"{name}_dw")(x)
    return conv(x, filters, name=name)


def normalise(x: KerasTensor, activation: str | None, name: str) -> KerasTensor:
    x = layers.BatchNormalization(momentum=NORM_MOMENTUM, epsilon=1e-5, name=f"{name}_norm")(x)
    return layers.Activation(activation, name=f"{name}_{activation}")(x) if activation else x


def channel_shuffle(x: KerasTensor, groups: int, name: str) -> KerasTensor:
    """Interleave the groups' channels. No tensor passes rank 4, the limit of phone GPUs."""
    _, height, width, channels = x.shape
    x = layers.Reshape((height * width, groups, channels // groups), name=f"{name}_split")(x)
    x = layers.Permute((1, 3, 2), name=f"{name}_swap")(x)
    return layers.Reshape((height, width, channels), name=name)(x)


def _padded(x: KerasTensor, kernel: Kernel, strides: int, name: str) -> tuple[KerasTensor, str]:
    """Strided convolutions pad both sides alike, as those that the ImageNet weights come from."""
    if strides == 1 or not isinstance(kernel, int):
        return x, "same"
    return layers.ZeroPadding2D(kernel // 2, name=f"{name}_pad")(x), "valid"
