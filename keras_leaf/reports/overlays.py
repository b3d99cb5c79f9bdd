"""Drawing on photos."""

from PIL import Image, ImageDraw, ImageFont

from keras_leaf.data.photos import Size, Source, load_photo

LONG_SIDE = 2048
SMALLEST_LONG_SIDE = 512


def canvas(source: Source, long_side: int = LONG_SIDE) -> Image.Image:
    """The photo at a size that is quick to write, and large enough to read text on."""

    def size(full: Size) -> Size:
        scale = min(max(max(full), SMALLEST_LONG_SIDE), long_side) / max(full)
        return max(1, round(full[0] * scale)), max(1, round(full[1] * scale))

    return Image.fromarray(load_photo(source, size).pixels)


def write_on(image: Image.Image, text: str, at: tuple[float, float] | None = None) -> None:
    """White on black: centred on a point, or in the top left corner."""
    font = ImageFont.load_default(max(12, max(image.size) // 45))
    draw = ImageDraw.Draw(image)
    text = " ".join(text.split())
    place, anchor = (at, "mm") if at else ((6, 6), "la")
    left, top, right, bottom = draw.textbbox(place, text, font, anchor)
    draw.rectangle((left - 4, top - 4, right + 4, bottom + 4), "black")
    draw.text(place, text, "white", font, anchor)
