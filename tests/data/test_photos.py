import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from keras_leaf.data.photos import find_photos, load_photo
from keras_leaf.errors import InputError, UnreadablePhoto
from keras_leaf.files import make_output_folder
from tests.helpers import leaf, save

PHOTO = leaf(size=(200, 120))[0]
# How a camera stores the upright photo, for each EXIF orientation.
STORED = {
    1: PHOTO,
    2: PHOTO[:, ::-1],
    3: PHOTO[::-1, ::-1],
    4: PHOTO[::-1],
    5: PHOTO.swapaxes(0, 1),
    6: np.rot90(PHOTO),
    7: PHOTO[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90(PHOTO, -1),
}


def difference(first, second):
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_exif_turn_comes_out_upright(orientation, suffix, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    quality = {} if suffix == "tiff" else {"quality": 98}
    photo = load_photo(save(tmp_path / f"a.{suffix}", STORED[orientation], exif=exif, **quality), (50, 30))
    assert photo.full_size == (200, 120)
    assert difference(photo.pixels, load_photo(PHOTO, (50, 30)).pixels) < 2.5


@pytest.mark.parametrize(("mode", "kind"), [("RGBA", "PNG"), ("CMYK", "JPEG"), ("CMYK", "TIFF"), ("RGB", "BMP")])
def test_colour_modes_give_the_same_rgb_whatever_the_extension(mode, kind, tmp_path):
    path = save(tmp_path / "a.JPG", Image.fromarray(PHOTO).convert(mode), format=kind)
    assert difference(load_photo(path).pixels, PHOTO) < 4


def test_sixteen_bits_are_scaled_and_clear_pixels_are_white(tmp_path):
    assert (load_photo(save(tmp_path / "a.png", np.full((4, 4), 128 * 257, np.uint16))).pixels == 128).all()
    assert (load_photo(save(tmp_path / "b.png", np.zeros((4, 4, 4), np.uint8))).pixels == 255).all()


def test_bad_files_say_why(tmp_path):
    whole = save(tmp_path / "a.jpg", PHOTO).read_bytes()
    huge = bytearray(save(tmp_path / "a.png", PHOTO).read_bytes())
    huge[16:24] = struct.pack(">II", 20_000, 20_000)
    huge[29:33] = struct.pack(">I", zlib.crc32(huge[12:29]))
    cases = {b"": "empty", b"some words": "not a JPEG", whole[: len(whole) // 2]: "cut off", bytes(huge): "megapixels"}
    for content, cause in cases.items():
        with pytest.raises(UnreadablePhoto, match=cause):
            load_photo(content, (16, 16))


def test_the_search_skips_clutter_outputs_and_loops(tmp_path):
    make_output_folder(tmp_path / "results")
    for name in ["葉/a b.JPG", "b.png", "._b.png", "__MACOSX/c.jpg", ".ipynb_checkpoints/d.jpg", "results/e.jpg"]:
        save(tmp_path / name, PHOTO)
    (tmp_path / "Thumbs.db").touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    assert find_photos([tmp_path]) == [tmp_path / "b.png", tmp_path / "葉/a b.JPG"]


def test_an_array_must_be_rgb_bytes():
    with pytest.raises(InputError, match="uint8 RGB"):
        find_photos([PHOTO / 255])
