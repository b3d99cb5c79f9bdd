"""Decoding photos. Training and prediction both get their pixels from here."""

import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from keras_leaf.data.colours import in_srgb, opaque
from keras_leaf.errors import UnreadablePhoto
from keras_leaf.parallel import turn_for

Size = tuple[int, int]  # width, height
Source = Path | bytes | np.ndarray

MAX_PIXELS = 250_000_000
MAX_BYTES = 2**31
JPEG_END = b"\xff\xd9"
JPEG_FILLER = b"".join(4 * bytes(range(255)) + bytes([0xFF, restart]) for restart in range(0xD0, 0xD8))
# For each EXIF orientation: what makes the photo upright, and whether that reverses its stored x and y.
UPRIGHT = {
    2: (Image.Transpose.FLIP_LEFT_RIGHT, (True, False)),
    3: (Image.Transpose.ROTATE_180, (True, True)),
    4: (Image.Transpose.FLIP_TOP_BOTTOM, (False, True)),
    5: (Image.Transpose.TRANSPOSE, (False, False)),
    6: (Image.Transpose.ROTATE_270, (False, True)),
    7: (Image.Transpose.TRANSVERSE, (True, True)),
    8: (Image.Transpose.ROTATE_90, (True, False)),
}

# Pillow's own limit is below a 200 MP phone photo. `open_image` enforces ours.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")  # of damaged EXIF


@dataclass(frozen=True)
class Photo:
    pixels: np.ndarray  # upright RGB, uint8
    full_size: Size  # of the upright photo, before any resizing


@dataclass(frozen=True)
class Decoded:
    """Pixels as they are stored. Only what is cut from them is turned and converted, when it is small."""

    image: Image.Image
    extent: tuple[float, ...]  # the width and height that the photo fills: a reduced JPEG's last pixels can be partial
    orientation: int
    profile: bytes | None
    full_size: Size

    @property
    def scale(self) -> float:
        return max(self.extent) / max(self.full_size)

    def cut(self, size: Size, region: Sequence[float] | None = None) -> np.ndarray:
        """A region of the upright, full-size photo, resized with an antialiased bilinear filter."""
        turn, reversing = UPRIGHT.get(self.orientation, (None, (False, False)))
        left, top, right, bottom = region or (0, 0, *self.full_size)
        width, height = self.full_size
        spans = [(left / width, right / width), (top / height, bottom / height)][:: -1 if self.orientation > 4 else 1]
        (left, right), (top, bottom) = (
            ((1 - high) * side, (1 - low) * side) if reverse else (low * side, high * side)
            for (low, high), side, reverse in zip(spans, self.extent, reversing, strict=True)
        )
        box = left, top, right, bottom
        image = self.image.resize(_turned(size, self.orientation), Image.Resampling.BILINEAR, box, reducing_gap=3)
        return np.asarray(in_srgb(image if turn is None else image.transpose(turn), self.profile))


def scaled(size: Size, scale: float) -> Size:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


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
        image = Image.open(content := io.BytesIO(data), formats=formats)
    except Image.DecompressionBombError:
        raise too_large from None
    except Exception:  # each of Pillow's decoders has errors of its own
        if data.startswith((b"II*\0", b"MM\0*")):
            raise UnreadablePhoto("the TIFF is damaged, or not of 8-bit or 16-bit whole numbers") from None
        cause = "not a JPEG, PNG, WebP, BMP, TIFF or HEIC image" if data else "the file is empty"
        raise UnreadablePhoto(cause) from None
    if image.width * image.height > MAX_PIXELS:
        raise too_large
    if _is_jpeg(image) and data.endswith(bytes(256)) and data.rfind(JPEG_END, content.tell()) < 0:
        raise UnreadablePhoto("the image is cut off: it ends in zeros, as after a broken download")
    return image


def load_photo(source: Source, size: Size | Callable[[Size], Size] | None = None) -> Photo:
    """Decode a photo upright and resize it to `size`, which may depend on its full size."""

    def wanted(full: Size) -> Size:
        return size(full) if callable(size) else size or full

    decoded = decode(source, wanted)
    return Photo(decoded.cut(wanted(decoded.full_size)), decoded.full_size)


def decode(source: Source, least: Callable[[Size], Size]) -> Decoded:
    """A JPEG decodes at a half, a quarter or an eighth where that is no smaller than `least` of its full size."""
    data = b"" if isinstance(source, np.ndarray) else read_bytes(source)
    image = Image.fromarray(source) if isinstance(source, np.ndarray) else open_image(data)
    orientation, reduced = 1, None
    if _is_jpeg(image):
        orientation, stored = orientation_of(image), image.size
        drafted = _turned(least(_turned(stored, orientation)), orientation)
        reduced = image.draft("RGB", drafted)
    try:
        with turn_for(image.width * image.height):
            image.load()
            if not _is_jpeg(image):
                ImageOps.exif_transpose(image, in_place=True)
                stored = image.size
            elif _ends_early(image, data, drafted):
                raise UnreadablePhoto("the image is cut off: its data ends before its last row")
            pixels = opaque(image)
    except UnreadablePhoto:
        raise
    except Exception as error:
        raise UnreadablePhoto(f"the image is cut off or damaged: {error}") from None
    extent = reduced[1][2:] if reduced else image.size
    return Decoded(pixels, extent, orientation, image.info.get("icc_profile"), _turned(stored, orientation))


def _ends_early(jpeg: Image.Image, data: bytes, drafted: Size) -> bool:
    """Where the end marker comes too soon, the decoder fills in mid-grey and reports nothing.

    A whole photo can end in that grey too, but more data and restart markers at its end change none of its pixels.
    """
    if jpeg.getpixel((-1, -1)) not in (128, (128, 128, 128)) or JPEG_END not in data:
        return False
    longer = open_image(data.rpartition(JPEG_END)[0] + JPEG_FILLER + JPEG_END)
    longer.draft("RGB", drafted)
    return longer.tobytes() != jpeg.tobytes()


def upright_size(data: bytes) -> Size:
    """Without decoding a JPEG."""
    image = open_image(data)
    return _turned(image.size, orientation_of(image)) if _is_jpeg(image) else decode(data, lambda full: full).full_size


def orientation_of(image: Image.Image) -> int:
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # viewers show a photo with damaged EXIF as it is stored
        return 1
    return int(orientation) if orientation in UPRIGHT else 1


def _is_jpeg(image: Image.Image) -> bool:
    return image.format in ("JPEG", "MPO")


def _turned(size: Size, orientation: int) -> Size:
    return size[::-1] if orientation > 4 else size
