"""`speedstats doctor`: what works on this machine."""

import click


@click.command()
@click.pass_context
def doctor(context: click.Context) -> None:
    """Say what works on this machine, and how to mend the rest.

    Installs nothing. Exits with 1 if something is broken; a note does not count.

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
