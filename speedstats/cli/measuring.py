"""Running `compare` or `run`, or with `--dry-run` listing its cases."""

import sys
from typing import TYPE_CHECKING

import click

from speedstats.cli.printing import print_report, write_line

if TYPE_CHECKING:
    from speedstats.plan.options import Options


def measure_and_report(options: "Options", format_name: str) -> None:
    from speedstats.distributed.fleet import measure
    from speedstats.method.outcome import EXIT_STATUSES
    from speedstats.run.comparison import Interrupted
    from speedstats.run.progress import Progress

    try:
        result = measure(options, Progress(sys.stderr))
    except Interrupted as interrupted:
        if interrupted.result.cases:
            print_report(interrupted.result, format_name, options.config)
        raise
    print_report(result, format_name, options.config)
    sys.exit(EXIT_STATUSES[result.outcome])


def list_cases(options: "Options", format_name: str) -> None:
    import json

    from speedstats.core.redaction import MASK, is_secret, without_secrets
    from speedstats.core.text import counted, one_line
    from speedstats.plan.cases import require_some
    from speedstats.plan.gates import idle_gates
    from speedstats.plan.job import make_job
    from speedstats.reports.notes import warning_text
    from speedstats.run.planning import draft_cases
    from speedstats.run.preparing import side_specs

    job = make_job(options)
    specs, cases = side_specs(job), draft_cases(job)
    require_some(cases, job)
    if format_name == "json":
        listed = [
            {
                "id": without_secrets(case.id),
                "workload": case.workload.label,
                "params": {k: MASK if is_secret(k, str(v)) else v for k, v in case.params.items()},
            }
            for case in cases
        ]
        write_line(json.dumps({"cases": listed}, indent=2))
    else:
        write_line("\n".join(one_line(without_secrets(case.id)) for case in cases))
    sides = ", ".join(f"{role} {one_line(spec.text)}" for role, spec in specs.items())
    click.echo(f"{counted(len(cases), 'case')}; {sides}.", err=True)
    for notice in () if any(c.workload.is_program for c in cases) else idle_gates(job, cases):
        click.echo(f"Warning: {one_line(warning_text(notice))}", err=True)
    if any(case.workload.is_program for case in cases):
        click.echo("A command's rows and pytest's tests become cases only in a run.", err=True)
    cases = [case for case in cases if not case.workload.is_program]
    if cases and any("device" not in matrix for matrix in job.matrices):
        click.echo(
            "They are listed for a CPU. A run takes an accelerator if it finds one.", err=True
        )
    if not all(case.workload.is_built_in for case in cases):
        click.echo(
            "A workload that makes its own inputs will have one case for all sizes.", err=True
        )
