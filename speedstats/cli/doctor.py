"""`speedstats doctor`: what works on this machine."""

import click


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
        click.echo(f"{state} {finding.subject:<13} {finding.fact}")
        if finding.fix:
            click.echo(f"{'':<21} {finding.fix}")
        is_broken |= finding.state == "broken"
    context.exit(int(is_broken))
