import os

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from otbrun.core.forking import forked_map


@pytest.fixture(scope="module", autouse=True)
def many_cores():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "process_cpu_count", lambda: 3)
        patch.setattr("threading.active_count", lambda: 1)
        yield


@given(st.integers(0, 7), st.integers(0, 4))
def test_answers_come_back_in_order(count, processes):
    answers = forked_map(lambda item: (item, os.getpid()), range(count), processes)
    assert [item for item, _ in answers] == list(range(count))
    assert len({pid for _, pid in answers}) == min(count, max(processes, 1), 3)


@pytest.mark.parametrize("bad", [0, 1])
def test_an_error_is_raised_in_the_parent_and_leaves_no_child(bad):
    before = psutil.Process().children()
    with pytest.raises(ZeroDivisionError):
        forked_map(lambda item: 1 / (item - bad), range(3), 3)
    assert psutil.Process().children() == before
