import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

from keras_leaf.data.photo_files import find_photos
from keras_leaf.data.photos import decode, load_photo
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


@pytest.mark.parametrize("orientation", STORED)
def test_any_region_of_a_turned_photo_is_that_of_the_upright_one(orientation, tmp_path):
    exif, rng = Image.Exif(), np.random.default_rng(orientation)
    exif[0x0112] = orientation
    decoded = decode(save(tmp_path / "a.jpg", STORED[orientation], exif=exif, quality=98), lambda full: full)
    for left, top in rng.integers(60, size=(5, 2)).tolist():
        cut = decoded.cut((70, 40), (left, top, left + 70, top + 40))
        assert difference(cut, decoded.cut((200, 120))[top : top + 40, left : left + 70]) < 0.1


def test_a_turned_heic_comes_out_upright():
    photo = load_photo(Path(__file__).with_name("turned.heic"))  # red above green; pi-heif cannot write one
    assert photo.full_size == (64, 96)
    assert difference(photo.pixels[[10, 80], 30], [[200, 30, 30], [30, 160, 30]]) < 4


def test_a_colour_profile_is_applied(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"____").replace(b"gXYZ", b"rXYZ").replace(b"____", b"gXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "Odd!".encode("utf-16-be"))
    path = save(tmp_path / "a.png", PHOTO[..., [1, 0, 2]], icc_profile=swapped)
    assert difference(load_photo(path).pixels, PHOTO) < 1
    for harmless in (profile, b"damaged"):
        assert np.array_equal(load_photo(save(path, PHOTO, icc_profile=harmless)).pixels, PHOTO)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "AVIF"])
def test_a_damaged_byte_gives_a_photo_or_a_reason(kind, tmp_path):
    exif, rng, outcomes = Image.Exif(), np.random.default_rng(0), set()
    exif[0x0112] = 6
    content = save(tmp_path / "a", PHOTO[:24, :32], format=kind, exif=exif).read_bytes()
    for place in [1, *rng.integers(min(300, len(content)), size=40).tolist()]:
        try:
            damaged = content[:place] + bytes([content[place] ^ 5]) + content[place + 1 :]
            outcomes.add(load_photo(damaged, (8, 8)).pixels.shape)
        except UnreadablePhoto:
            outcomes.add("reason")
    assert outcomes - {(8, 8, 3)} == {"reason"}


@pytest.mark.parametrize(("mode", "kind"), [("RGBA", "PNG"), ("CMYK", "JPEG"), ("CMYK", "TIFF"), ("RGB", "BMP")])
def test_colour_modes_give_the_same_rgb_whatever_the_extension(mode, kind, tmp_path):
    path = save(tmp_path / "a.JPG", Image.fromarray(PHOTO).convert(mode), format=kind)
    assert difference(load_photo(path).pixels, PHOTO) < 4


@pytest.mark.parametrize("mode", ["L", "LA", "P", "1"])
def test_grey_and_palette_photos_keep_their_values(mode, tmp_path):
    stripes = np.tile(np.uint8([0, 255]), (4, 2))
    path = save(tmp_path / "a.png", Image.fromarray(stripes).convert(mode))
    assert np.array_equal(load_photo(path).pixels[..., 1], stripes)


def test_sixteen_bits_are_scaled_and_clear_pixels_are_white(tmp_path):
    assert (load_photo(save(tmp_path / "a.png", np.full((4, 4), 128 * 257, np.uint16))).pixels == 128).all()
    assert (load_photo(save(tmp_path / "b.png", np.zeros((4, 4, 4), np.uint8))).pixels == 255).all()


def test_bad_files_say_why(tmp_path):
    whole = save(tmp_path / "a.jpg", PHOTO).read_bytes()
    huge = bytearray(save(tmp_path / "a.png", PHOTO).read_bytes())
    huge[16:24] = struct.pack(">II", 20_000, 20_000)
    huge[29:33] = struct.pack(">I", zlib.crc32(huge[12:29]))
    cases = {b"": "empty", b"some words": "not a JPEG", whole[: len(whole) // 2]: "cut off", bytes(huge): "megapixels"}
    cases[whole[: len(whole) // 2] + bytes(len(whole))] = "zeros"
    cases[save(tmp_path / "dim.png", np.full((4, 4), 3000, np.uint16)).read_bytes()] = "12 bits"
    cases[save(tmp_path / "a.tif", PHOTO[..., 0], description="ImageJ=1.5\nchannels=3").read_bytes()] = "ImageJ"
    for content, cause in cases.items():
        with pytest.raises(UnreadablePhoto, match=cause):
            load_photo(content, (16, 16))


@pytest.mark.parametrize("size", [None, (16, 16)])
@pytest.mark.parametrize("options", [{}, {"optimize": True}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_half_a_jpeg_with_an_end_marker_is_told_from_a_grey_border(mode, options, size, tmp_path):
    padded = np.pad(PHOTO, [(0, 40), (0, 0), (0, 0)], constant_values=128)
    whole = save(tmp_path / "a.jpg", Image.fromarray(padded).convert(mode), quality=95, **options).read_bytes()
    assert (load_photo(whole, size).pixels[-1] == 128).all()
    with pytest.raises(UnreadablePhoto, match="cut off"):
        load_photo(whole[: len(whole) // 2] + b"\xff\xd9", size)


def test_the_search_skips_clutter_outputs_and_loops(tmp_path, capsys):
    make_output_folder(tmp_path / "results")
    for name in ["葉/a b.JPG", "b.png", "._b.png", "__MACOSX/c.jpg", ".ipynb_checkpoints/d.jpg", "results/e.jpg"]:
        save(tmp_path / name, PHOTO)
    (tmp_path / "Thumbs.db").touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    for name in ("IMG_1", "b.png.bak"):
        save(tmp_path / name, PHOTO, format="JPEG")
    assert find_photos([tmp_path]) == [tmp_path / "IMG_1", tmp_path / "b.png", tmp_path / "葉/a b.JPG"]
    assert f"1 output folder of keras_leaf: {tmp_path / 'results'}" in capsys.readouterr().out


def test_an_array_must_be_rgb_bytes():
    with pytest.raises(InputError, match="uint8 RGB"):
        find_photos([PHOTO / 255])
