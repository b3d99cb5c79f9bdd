"""Find copies of a photo by content: saved again, resized, mirrored or turned.

A fingerprint is the signs of the 16×16 lowest frequencies of a grey thumbnail, and the mean colour. Mirroring a photo
flips the signs of the odd frequencies, so all eight symmetries follow from one fingerprint.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from keras_leaf.console import counted, say
from keras_leaf.data.outlines.outlines import Outlines
from keras_leaf.data.photos import load_photo
from keras_leaf.data.samples import Sample
from keras_leaf.errors import UnreadablePhoto
from keras_leaf.parallel import parallel_map

THUMBNAIL, FREQUENCIES = 64, 16
MAX_DIFFERENT_BITS = 20  # of 256
MAX_COLOUR_DIFFERENCE = 3
BANDS, BAND_BITS = 32, 28  # only photos that agree on a whole band are compared
COSINES = np.cos(np.pi * np.outer(np.arange(FREQUENCIES), np.arange(THUMBNAIL) + 0.5) / THUMBNAIL).astype(np.float32)


def content_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def label_hashes(samples: Sequence[Sample]) -> list[str]:
    """Of each sample's label file, and the names that it takes from others. A photo in a class folder has none."""
    of_file = cache(lambda source: content_hash(source.read_bytes()))

    def of(outlines: Outlines) -> str:
        names = outlines.borrowed_names()
        return of_file(outlines.source) + (content_hash(ascii(names).encode()) if names else "")

    return [of(sample.annotation.outlines) if sample.annotation else "" for sample in samples]


def fingerprint(data: bytes) -> str:
    pixels = load_photo(data, (THUMBNAIL, THUMBNAIL)).pixels.astype(np.float32)
    spectrum = COSINES @ (pixels @ np.array([0.299, 0.587, 0.114], np.float32)) @ COSINES.T
    colour = pixels.reshape(-1, 3).T.copy().mean(axis=1).round().astype(np.uint8)
    return (np.packbits(spectrum > 0).tobytes() + colour.tobytes()).hex()


def identify(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
    """The readable samples with their hashes and fingerprints, and the unreadable ones, which are listed."""

    def one(sample: Sample) -> Sample | UnreadablePhoto:
        try:
            data = sample.photo_bytes()
            return replace(sample, hash=content_hash(data), fingerprint=fingerprint(data))
        except UnreadablePhoto as error:
            return error

    outcomes = list(parallel_map(one, samples, "Checking photos"))
    failed = [(sample, why) for sample, why in zip(samples, outcomes, strict=True) if not isinstance(why, Sample)]
    if failed:
        say(f"Left out {counted(len(failed), 'unreadable file')}:")
        say("\n".join(f"  {sample.path}: {why}" for sample, why in failed))
    return [outcome for outcome in outcomes if isinstance(outcome, Sample)], [sample for sample, _ in failed]


def lookalike_pairs(fingerprints: Sequence[str]) -> set[tuple[int, int]]:
    """Pairs of indexes of copies among distinct fingerprints."""
    if not fingerprints:
        return set()
    raw = np.frombuffer(bytes.fromhex("".join(fingerprints)), np.uint8).reshape(len(fingerprints), -1)
    signs, colours = np.unpackbits(raw[:, :-3], axis=1), raw[:, -3:].astype(np.int16)
    packed = np.packbits(signs, axis=1).view(np.uint64)
    rng = np.random.default_rng(0)
    bands = [rng.choice(signs.shape[1], BAND_BITS, replace=False) for _ in range(BANDS)]
    by_bit = signs.T.copy()
    keys = [_band_keys(by_bit, band) for band in bands]
    orders = [np.argsort(key) for key in keys]
    pairs: set[tuple[int, int]] = set()
    for turned in _symmetries(signs):
        turned_packed, by_bit = np.packbits(turned, axis=1).view(np.uint64), turned.T.copy()
        for band, key, order in zip(bands, keys, orders, strict=True):
            for first, second in _equal_keys(_band_keys(by_bit, band), key[order], order):
                close = np.bitwise_count(turned_packed[first] ^ packed[second]).sum(axis=1) <= MAX_DIFFERENT_BITS
                close &= np.abs(colours[first] - colours[second]).max(axis=1) <= MAX_COLOUR_DIFFERENCE
                close &= first < second
                pairs.update(zip(first[close].tolist(), second[close].tolist(), strict=True))
    return pairs


def _band_keys(by_bit: np.ndarray, band: np.ndarray) -> np.ndarray:
    keys = np.zeros(by_bit.shape[1], np.uint32)
    for bit in band:
        keys = keys << 1 | by_bit[bit]
    return keys


def _equal_keys(wanted: np.ndarray, keys: np.ndarray, order: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each wanted key's index with that of its first match among the sorted keys, then its second, and so on."""
    asking = np.argsort(wanted)
    place = np.searchsorted(keys, wanted[asking])
    while len(asking):
        found = (place < len(keys)) & (keys[np.minimum(place, len(keys) - 1)] == wanted[asking])
        asking, place = asking[found], place[found]
        yield asking, order[place]
        place = place + 1


def _symmetries(signs: np.ndarray) -> Iterator[np.ndarray]:
    square = signs.reshape(-1, FREQUENCIES, FREQUENCIES)
    odd = (np.arange(FREQUENCIES) % 2).astype(np.uint8)
    for grid in (square, square.transpose(0, 2, 1)):
        for flipped in (grid, grid ^ odd, grid ^ odd[:, None], grid ^ odd ^ odd[:, None]):
            yield np.ascontiguousarray(flipped).reshape(len(signs), -1)
