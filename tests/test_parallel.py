import threading
import time

import pytest

from preproc_guard.parallel import map_ahead


@pytest.mark.parametrize("ahead", [0, 1, 3])
def test_items_are_worked_on_in_order_and_one_at_a_time(ahead):
    busy, seen = threading.Lock(), []

    def work(item):
        assert busy.acquire(blocking=False)
        time.sleep(0.002 * (item % 3))
        seen.append(item)
        busy.release()
        return -item

    assert list(map_ahead(work, range(9), ahead)) == [-each for each in range(9)]
    assert seen == list(range(9))


def test_nothing_is_started_after_a_failure():
    seen = []

    def work(item):
        seen.append(item)
        return 1 / (2 - item)

    with pytest.raises(ZeroDivisionError):
        list(map_ahead(work, range(9), 3))
    assert seen == [0, 1, 2]
