import pytest

from keras_leaf.parallel import core_count, in_threads


def test_results_keep_their_order():
    assert list(in_threads(str, range(500))) == [str(number) for number in range(500)]


def test_work_stays_a_few_items_ahead_of_its_reader():
    started = []
    results = in_threads(started.append, range(100_000))
    next(results)
    results.close()
    assert len(started) <= 4 * core_count() + 1


def test_an_error_reaches_the_reader_after_the_results_before_it():
    results = in_threads(int, ["1", "two", "3"])
    assert next(results) == 1
    with pytest.raises(ValueError, match="two"):
        next(results)
