"""Which function a slowdown is laid on, from invented samples."""

import random
from collections import Counter

import pytest

from speedstats.causes.slow_functions import Line, Profile, slower_functions
from speedstats.results.records import Location


def line(function, number=1, state="same", file="model.py", text=None):
    place = Location(function=function, file=file, line=number)
    return Line(location=place, text=text or str(number), is_own="/" not in file, state=state)


STEP, MLP, ATTENTION = line("step"), line("mlp"), line("attention")
LINEAR = line("Linear.forward", file="torch/nn/linear.py")
BACKWARD = line("_engine_run_backward", file="torch/autograd/graph.py")


def found(before, after):
    """Each sample stands for one millisecond."""
    return slower_functions(*(Profile(each, sum(each.values())) for each in (before, after)))


def names(before, after):
    return [each.location.function for each in found(before, after)]


def test_a_librarys_time_counts_for_the_line_that_calls_it():
    (only,) = found(
        {(STEP, MLP, LINEAR): 100, (STEP,): 500}, {(STEP, MLP, LINEAR): 300, (STEP,): 500}
    )
    assert (only.location, only.inside) == (MLP.location, LINEAR.location)
    assert (only.baseline_ms, only.candidate_ms, only.is_edited) == (100, 300, False)


def test_the_line_that_gained_is_named_and_not_the_slowest_even_if_lines_moved():
    slow, moved = (line("f", number, "edited", text="a()") for number in (5, 6))
    new = line("f", 5, "edited", text="check()")
    (only,) = found({(slow,): 800}, {(moved,): 800, (new,): 200})
    assert only.location.line == 5 and only.inside is None


def test_an_edited_caller_is_blamed_for_calling_more():
    block = line("block", state="edited")
    (only,) = found({(STEP, block, MLP): 200}, {(STEP, block, MLP): 400})
    assert (only.location, only.inside) == (block.location, MLP.location)


def test_code_that_moved_to_a_new_function_is_not_slower():
    edited, helper = line("mlp", state="edited"), line("helper", state="one side")
    before, after = {(edited,): 900, (ATTENTION,): 100}, {(edited, helper): 900, (ATTENTION,): 300}
    assert names(before, after) == ["attention"]


def test_the_backward_pass_follows_its_cause_but_a_hook_in_it_is_a_cause():
    before = {(STEP, ATTENTION): 100, (STEP, BACKWARD): 200}
    assert names(before, {(STEP, ATTENTION): 250, (STEP, BACKWARD): 600}) == ["attention", "step"]
    assert names(before, before | {(STEP, BACKWARD, line("hook")): 200}) == ["hook"]
    assert names({(MLP,): 100, (BACKWARD,): 100}, {(MLP,): 100, (BACKWARD,): 300}) == []


def test_without_code_of_the_users_the_librarys_function_is_named():
    assert names({(LINEAR,): 100}, {(LINEAR,): 200}) == ["Linear.forward"]


def test_one_edited_function_needs_less_evidence_than_one_of_many_others():
    rest = {(line(f"f{number}"),): 30 for number in range(30)}
    for state, expected in {"edited": ["mlp"], "same": []}.items():
        mlp = (line("mlp", state=state),)
        assert names(rest | {mlp: 100}, rest | {mlp: 145}) == expected


@pytest.mark.parametrize("edited", [0, 1, 5])
@pytest.mark.parametrize("samples", [30, 300, 3000])
def test_sampling_noise_names_nothing(samples, edited):
    states = ["edited"] * edited + ["same"] * (20 - edited)
    rng = random.Random(samples)
    stacks = [(line(f"f{number}", state=state),) for number, state in enumerate(states)]

    def profile(step_ms):
        drawn = Counter(rng.choices(range(len(stacks)), k=samples))
        return Profile({stacks[number]: count for number, count in drawn.items()}, step_ms)

    assert sum(bool(slower_functions(profile(100), profile(101))) for _ in range(200)) <= 4
