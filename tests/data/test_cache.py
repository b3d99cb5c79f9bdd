from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from keras_leaf.data import cache


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_LEAF_CACHE", str(tmp_path))


def square(side):
    return np.full((side, side, 1), side, np.uint8)


def test_arrays_are_decoded_once_for_each_key():
    calls = []
    for key in ("a", "a", "b"):
        arrays = cache.cached_arrays(lambda side: calls.append(side) or square(side), [2, 3], key)
        assert [array.tolist() for array in arrays] == [square(2).tolist(), square(3).tolist()]
    assert len(calls) == 4


def test_two_runs_can_fill_one_entry_at_once():
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: cache.cached_arrays(square, range(1, 60), "same"), range(4)))
    assert all(arrays[-1].sum() == 59**3 for arrays in results)
    assert len(list(cache.cache_folder().iterdir())) == 1


def test_old_entries_go_when_the_cache_is_full_but_stay_readable(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 250)
    first, *_ = (cache.cached_arrays(square, [10], key) for key in range(4))
    assert len(list(cache.cache_folder().iterdir())) == 2
    assert first[0].sum() == 1000


def test_a_damaged_entry_is_made_again():
    cache.cached_arrays(square, [2, 3], "key")
    next(cache.cache_folder().glob("*/pixels")).write_bytes(b"cut")
    assert cache.cached_arrays(square, [2, 3], "key")[1].sum() == 27
