"""From a file's pixels to 8-bit sRGB."""

import io
import re
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image

from keras_leaf.errors import UnreadablePhoto

TIFF_BITS, TIFF_PHOTOMETRIC, TIFF_DESCRIPTION, WHITE_IS_ZERO = 258, 262, 270, 0


def opaque(image: Image.Image) -> Image.Image:
    """As RGB, or still as CMYK, which a profile may have to convert. Clear pixels become white."""
    tags = getattr(image, "tag_v2", {})
    if re.match(r"ImageJ=.*\bchannels=[2-9]", str(tags.get(TIFF_DESCRIPTION)), re.DOTALL):
        raise UnreadablePhoto("an ImageJ stack keeps its colours on separate pages; save it as RGB Color")
    if image.mode in ("I", "F"):
        raise UnreadablePhoto("32-bit pixels have no fixed range; save the photo with 8 or 16 bits")
    if deep := image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip
        grey = (np.asarray(image) >> 8).astype(np.uint8)
        image = Image.fromarray(~grey if tags.get(TIFF_PHOTOMETRIC) == WHITE_IS_ZERO else grey)
    if (deep or 16 in tags.get(TIFF_BITS, ())) and 0 < np.max(image.getextrema()) < 16:
        raise UnreadablePhoto("its 16-bit pixels use only 12 bits or fewer; stretch their range, or save 8 bits")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode in ("RGB", "CMYK") else image.convert("RGB")


def in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Phones save Display P3, and editors Adobe RGB: read as sRGB, their greens and browns are too dull."""
    if profile and (transform := _to_srgb(profile, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> Any:
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if re.match(r"sRGB(?!.*(linear|P3))", source.profile.profile_description or ""):
            return None
        flags = ImageCms.Flags.NOCACHE  # so that threads can share it
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=flags)
    except OSError, ImageCms.PyCMSError:  # viewers ignore a profile that is damaged, or is for other pixels
        return None
