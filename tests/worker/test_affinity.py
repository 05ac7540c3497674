import os

import pytest

from speedstats.worker import affinity


@pytest.mark.skipif(affinity.current_core() is None, reason="only Linux lets a process choose")
def test_a_thread_moves_to_a_core_and_keeps_its_others():
    allowed = os.sched_getaffinity(0)
    arrivals = 0
    for core in [min(allowed), max(allowed)] * 50:
        affinity.move_to(core)
        arrivals += affinity.current_core() == core
    assert arrivals > 75  # The scheduler may move it on at once.
    assert os.sched_getaffinity(0) == allowed
