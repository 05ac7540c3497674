"""`speedstats doctor`: what works on this machine."""

import sys

import click

from speedstats.cli.printing import write_line


@click.command()
@click.option(
    "--device",
    type=click.Choice(["cpu", "cuda", "xpu", "mps"]),
    help="Test speedstats itself on this device, with planted faults, in under five minutes.",
)
@click.option("--target", help="The interpreter or installed target for that.  [default: torch]")
@click.pass_context
def doctor(context: click.Context, device: str | None, target: str | None) -> None:
    """Check what works on this machine, and how to fix the rest.

    Nothing is installed. The exit status is 1 if something is broken. A note is not a failure.

    \b
    Examples:
      speedstats doctor
      speedstats doctor --device cuda
    """
    from speedstats.doctor.checks import examine
    from speedstats.doctor.self_test import self_test
    from speedstats.run.progress import Progress

    if target and not device:
        raise click.UsageError("--target is for the self-test. Add --device.")
    is_broken = False
    for finding in self_test(device, target, Progress(sys.stderr)) if device else examine():
        color = {"ok": "green", "note": "yellow", "broken": "red"}[finding.state]
        state = click.style(f"{finding.state:<7}", fg=color)
        write_line(f"{state} {finding.subject:<13} {finding.fact}")
        if finding.fix:
            write_line(f"{'':<21} {finding.fix}")
        is_broken |= finding.state == "broken"
    context.exit(int(is_broken))
