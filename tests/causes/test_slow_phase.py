import pytest

from speedstats.causes.slow_phase import culprit

USUAL = {"forward": 0.03, "backward": 0.06, "optimizer": 0.01}


@pytest.mark.parametrize(
    ("laps", "named"),
    [
        ([{"optimizer": 0.03}] * 4, "optimizer"),
        ([{"forward": 0.04, "backward": 0.07}] * 4, None),  # Spread over two.
        ([{"forward": 0.031}] * 4, None),  # The laps do not show the slowdown.
        ([{"forward": 0.09}, {"forward": 0.029}] * 2, None),  # The machine's spikes.
    ],
)
def test_a_phase_is_named_only_when_it_clearly_holds_the_slowdown(laps, named):
    assert culprit([USUAL] * 4, [USUAL | lap for lap in laps], lost_ms=20) == named
