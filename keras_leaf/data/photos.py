"""Finding and decoding photos. Training and prediction both get their pixels from `load_photo`."""

import io
import os
import struct
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from keras_leaf.console import counted, say, some_of
from keras_leaf.errors import InputError, UnreadablePhoto
from keras_leaf.files import walk

Size = tuple[int, int]  # width, height
Source = Path | bytes | np.ndarray
PhotoInput = str | os.PathLike[str] | np.ndarray

EXTENSIONS = {
    ".jpg",
    ".jpeg",
    ".jpe",
    ".jfif",
    ".gif",
    ".avif",
    ".png",
    ".webp",
    ".bmp",
    ".tif",
    ".tiff",
    ".heic",
    ".heif",
}
UNSUPPORTED = {".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2", ".jxl", ".jp2"}
MAX_PIXELS = 250_000_000
MAX_BYTES = 2**31
UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Pillow's own limit is below a 200 MP phone photo. `open_image` enforces ours.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")  # of damaged EXIF


@dataclass(frozen=True)
class Photo:
    pixels: np.ndarray  # upright RGB, uint8
    full_size: Size  # of the upright photo, before any resizing


def scaled(size: Size, scale: float) -> Size:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in EXTENSIONS


def find_photos(inputs: Iterable[PhotoInput]) -> list[Path | np.ndarray]:
    """Replace each folder by the photos below it."""
    found: list[Path | np.ndarray] = []
    for item in inputs:
        if isinstance(item, np.ndarray):
            found.append(_checked_array(item))
        elif (path := Path(item)).is_dir():
            files = walk(path)
            found += [file for file in files if is_photo(file)]
            if skipped := [str(file) for file in files if file.suffix.lower() in UNSUPPORTED]:
                say(f"Skipped {counted(len(skipped), 'photo')} in a raw or rare format: {some_of(skipped)}.")
        elif path.exists():
            found.append(path)
        else:
            raise InputError(f"{path}: no such file or folder. Check the path.")
    return found


def read_bytes(source: Path | bytes) -> bytes:
    if isinstance(source, bytes):
        return source
    try:
        if source.stat().st_size > MAX_BYTES:
            raise UnreadablePhoto("the file is larger than the limit of 2 GB")
        return source.read_bytes()
    except OSError as error:
        raise UnreadablePhoto(f"cannot open the file: {error.strerror}") from None


def open_image(data: bytes) -> Image.Image:
    """Read the header. The content decides the format, whatever the extension says."""
    formats = ["JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF"]
    if data[4:8] == b"ftyp":  # spares all other photos the import
        import pi_heif

        pi_heif.register_heif_opener()
        formats = ["AVIF", "HEIF"]
    too_large = UnreadablePhoto(f"larger than the limit of {MAX_PIXELS // 10**6} megapixels")
    try:
        image = Image.open(io.BytesIO(data), formats=formats)
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError):
        cause = "not a JPEG, PNG, WebP, BMP, TIFF or HEIC image" if data else "the file is empty"
        raise UnreadablePhoto(cause) from None
    if image.width * image.height > MAX_PIXELS:
        raise too_large
    return image


def load_photo(source: Source, size: Size | Callable[[Size], Size] | None = None) -> Photo:
    """Decode a photo upright and resize it to `size`, which may depend on its full size."""
    image = Image.fromarray(source) if isinstance(source, np.ndarray) else open_image(read_bytes(source))
    try:
        return _decode(image, size)
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise UnreadablePhoto(f"the image is cut off or damaged: {error}") from None


def is_jpeg(data: bytes) -> bool:
    return data.startswith(b"\xff\xd8")


def upright_size(data: bytes) -> Size:
    """Without decoding a JPEG."""
    if not is_jpeg(data):
        return load_photo(data, (1, 1)).full_size
    image = open_image(data)
    return image.size[::-1] if _orientation(image) in (5, 6, 7, 8) else image.size


def _orientation(image: Image.Image) -> int:
    try:
        return image.getexif().get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, struct.error):  # viewers show a photo with damaged EXIF as it is stored
        return 1


def _decode(image: Image.Image, size: Size | Callable[[Size], Size] | None) -> Photo:
    orientation = 1
    if image.format in ("JPEG", "MPO"):  # turned last, when it is small
        orientation = _orientation(image)
    else:
        ImageOps.exif_transpose(image, in_place=True)

    def turned(pair: Size) -> Size:
        return (pair[1], pair[0]) if orientation in (5, 6, 7, 8) else pair

    full_size = turned(image.size)
    target = turned(size(full_size) if callable(size) else size or full_size)
    reduced = image.draft("RGB", target)  # a JPEG decodes at a half, a quarter or an eighth where that is enough
    image = _rgb(image).resize(target, Image.Resampling.BILINEAR, reduced[1] if reduced else None, reducing_gap=3)
    if orientation in UPRIGHT:
        image = image.transpose(UPRIGHT[orientation])
    return Photo(np.asarray(image), full_size)


def _rgb(image: Image.Image) -> Image.Image:
    if image.mode in ("I", "F"):
        raise UnreadablePhoto("32-bit pixels have no fixed range; save the photo with 8 or 16 bits")
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _checked_array(array: np.ndarray) -> np.ndarray:
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] != 3 or not array.size:
        raise InputError(
            f"A photo array must be uint8 RGB of shape (height, width, 3), not {array.dtype} {array.shape}."
        )
    return array
