"""`speedstats doctor`: what works on this machine."""

import click

from speedstats.cli.printing import write_line


@click.command()
@click.pass_context
def doctor(context: click.Context) -> None:
    """Check what works on this machine, and how to fix the rest.

    Nothing is installed. The exit status is 1 if something is broken. A note is not a failure.

    \b
    Example:
      speedstats doctor
    """
    from speedstats.doctor.checks import examine

    is_broken = False
    for finding in examine():
        color = {"ok": "green", "note": "yellow", "broken": "red"}[finding.state]
        state = click.style(f"{finding.state:<7}", fg=color)
        write_line(f"{state} {finding.subject:<13} {finding.fact}")
        if finding.fix:
            write_line(f"{'':<21} {finding.fix}")
        is_broken |= finding.state == "broken"
    context.exit(int(is_broken))
