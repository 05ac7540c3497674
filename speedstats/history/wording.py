"""Describes runs and findings in words."""

from datetime import datetime, timezone

from speedstats.core.text import clipped, counted, one_line
from speedstats.history.records import Finding, Run, RunRef
from speedstats.reports.findings import where_text
from speedstats.reports.sides import short_commit
from speedstats.results.builds import range_url
from speedstats.results.records import Marker


def day(at: float) -> str:
    return f"{datetime.fromtimestamp(at, timezone.utc):%Y-%m-%d}"


def run_name(run: Run | RunRef) -> str:
    """Name a run like this: `1a2b3c4d5 (2.15.0.dev20260331, 2026-03-31)`."""
    first, *rest = filter(None, [short_commit(run.sha), run.version, day(run.at)])
    return one_line(f"{first} ({', '.join(rest)})" if rest else first)


def tone(finding: Finding) -> Marker:
    return "unsure" if finding.trouble in ("late", "vanished") else "fail"


def title(finding: Finding) -> str:
    names, speeds = [*finding.cases], [speed for speed in finding.cases.values() if speed]
    cases = clipped(names[0], 200) if len(names) == 1 else counted(len(names), "case")
    where = f": all {where_text(finding.where)}" if finding.where else ""
    extremes = (max(speeds), min(speeds)) if speeds else ()
    loss = " to ".join(dict.fromkeys(f"{1 / speed - 1:.0%}" for speed in extremes))
    texts = {
        "late": "A run is overdue",
        "unbuilt": f"It could not be run: {finding.signature}",
        "failed": f"{cases} began to fail: {finding.signature}",
        "vanished": f"{cases} stopped being run{where}",
        "step": f"{cases} became {loss} slower{where}",
        "drift": f"{cases} drifted {loss} slower{where}",
    }
    return one_line(texts[finding.trouble])


def span(finding: Finding) -> str:
    good, bad = finding.good, finding.bad
    if good and bad and finding.trouble == "drift":
        return f"Gradually, between {run_name(good)} and {run_name(bad)}."
    if good and bad:
        return f"Last good {run_name(good)}, first bad {run_name(bad)}."
    if good:
        return f"The last run was {run_name(good)}."
    return f"Since {run_name(bad)}." if bad else ""


def compare_url(finding: Finding) -> str:
    good, bad = finding.good, finding.bad
    return range_url(bad.commits_url, good.sha, bad.sha) if good and bad else ""
