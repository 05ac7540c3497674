"""The text of a bisection: a line for each step, and the conclusion."""

from collections.abc import Mapping

from speedstats.bisect.records import Bisection, Step
from speedstats.bisect.rules import is_bad, loss
from speedstats.core.text import listed, one_line
from speedstats.reports.quantities import speed_text
from speedstats.reports.verdicts import MARKERS


def step_line(step: Step, first: Step, names: Mapping[str, str]) -> str:
    found = step.failure or step.broken or step.verdict or "runs"
    if step.relative_speed:
        found = f"{speed_text(step.relative_speed)}, {step.verdict}"
    word = {True: "bad", False: "good", None: "skipped"}[is_bad(step, first)]
    if step.purpose == "narrow":
        return f"{word:10}" + one_line(f"{names[step.candidate]}: {found}")
    against = names[step.baseline].partition(" ")[0]
    return f"{step.purpose:10}" + one_line(f"{names[step.candidate]}, against {against}: {found}")


def render(found: Bisection, names: Mapping[str, str]) -> str:
    first = found.steps[0]
    lines = [step_line(step, first, names) for step in found.steps]
    about = [one_line(f"The case: {first.case}")] if first.case else []
    return "\n".join([*about, *lines, "", _conclusion(found, names)]) + "\n"


def _conclusion(found: Bisection, names: Mapping[str, str]) -> str:
    first, last = found.steps[0], found.steps[-1]
    suspects = one_line(listed([names[each] for each in found.suspects], 10))
    change = "failure" if first.failure else "slowdown"
    hint = "A larger --budget may settle it."
    match found.conclusion:
        case "culprit":
            name = one_line(names[found.suspects[0]])
            return f"{MARKERS['fail']} The {change} came with {name}. Fresh trials confirm it."
        case "range":
            text = f"The {change} came with one of {suspects}. Only the last could be measured."
        case "spread":
            share = min(max(loss(last) / loss(first), 0), 1)
            text = (
                f"The slowdown is spread over several builds. Half of it is there by {suspects}, "
                f"which holds only about {share:.0%} of it. Bisect each side of that for the rest."
            )
        case "partly_undone":
            text = (
                f"{suspects} is slower by hint than the bad end is, so a later build undid some or "
                "all of that. Bisect again, from a later good build."
            )
        case "unconfirmed":
            text = f"It narrowed to {suspects}, but fresh trials did not confirm that. {hint}"
        case _ if first.broken:
            text = f"The ends could not be compared: {one_line(first.broken)}"
        case _:
            text = "It does not reproduce: the bad end neither fails nor is surely slower."
            if first.verdict == "unsure":
                text += f" {hint}"
    return f"{MARKERS['unsure']} {text}"
