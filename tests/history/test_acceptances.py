from dataclasses import replace

from tests.history.nights import add, add_nights, night
from tests.stored import command


def check():
    return command("history", "check")


def drifting(model, night):
    return 1.004 ** -max(night - 10, 0) if model == "gpt_mini" else 1


def test_a_drift_is_one_alert_until_it_outgrows_its_acceptance(db):
    seen = []
    for number in range(96):
        add_nights(db, [number], drifting, last=95)
        if number % 4 == 3:
            seen += [line for line in check().out.splitlines() if "❌" in line]
        if number == 27:
            alert = seen[-1].split()[2].rstrip(",")
            assert command("history", "accept", alert).status == 0
            assert "❌" not in check().out
    assert len({line.split(",")[0] for line in seen}) == 2
    assert "2 cases drifted 4" in seen[-1] and "% slower: all gpt_mini" in seen[-1]


def test_an_acceptance_can_be_undone_and_survives_a_dump(db):
    add_nights(db, range(20), lambda model, night: 0.9 if night >= 10 else 1)
    check()
    assert "no alert 9" in command("history", "accept", 1, 9).err and check().status == 1
    command("history", "accept", 1, "--reason", "Safer.")
    command("history", "export", "backup")
    command("history", "restore", "backup", "--db", "new")
    assert command("history", "check", "--db", "new").status == check().status == 0
    assert command("history", "reopen", 1).status == 0 and check().status == 1


def test_accepted_steps_that_turn_out_to_be_one_drift_stay_accepted(db):
    def stairs(model, night):
        return 1.05 ** -sum(night >= first for first in (14, 22, 30))

    # The steps are accepted, and then the same nights are stored again as a ramp of their size.
    keys = add_nights(db, range(45), stairs)
    assert "3 alerts" in check().out and command("history", "accept", 1, 2, 3).status == 0
    add(
        db,
        *(
            night(n, 44, lambda _, n: 1.006 ** -min(max(n - 10, 0), 24), run_id=f"r{n}")
            for n in range(45)
        ),
    )
    command("history", "remove", *keys)
    assert check().status == 0
    command("history", "reopen", 3)
    assert "Alert 3, main: 8 cases drifted" in check().out


def test_an_accepted_drift_hides_no_later_drift_of_the_same_cases(db):
    def ramps(model, night):
        return 1.005 ** -(min(max(night - 10, 0), 30) + min(max(night - 65, 0), 20))

    add_nights(db, range(50), ramps, last=94)
    assert "Alert 2, main: 8 cases drifted" in check().out  # The first is for an overdue run.
    assert command("history", "accept", 2).status == 0
    # A new reference starts a new segment, in which the cases drift again, by less than before.
    later = [night(n, 94, ramps) for n in range(50, 95)]
    add(db, *(replace(each, baseline=replace(each.baseline, version="2.14.0")) for each in later))
    for _ in range(2):
        run = check()
        assert run.status == 1 and "Alert 3, main: 8 cases drifted 10" in run.out
