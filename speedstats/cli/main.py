"""The `speedstats` command. Subcommands import their work late, so that `--help` is instant."""

import gc
from typing import Any

import click

from speedstats.cli import (
    bisect,
    calibrate,
    comment,
    compare,
    diff,
    doctor,
    env,
    history,
    init,
    merge,
    nightly,
    report,
    run,
    serve,
    signal,
    validate,
)
from speedstats.core.errors import InputError
from speedstats.version import __version__

EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 500_000
"""A large result is many small records, which the usual threshold would walk again and again."""


def _masked(message: str) -> str:
    # The import compiles large patterns, which `--help` should not wait for.
    from speedstats.core.redaction import output_without_secrets

    return output_without_secrets(message)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            message = _masked(error.format_message())
            if message == error.format_message():
                raise
            raise click.UsageError(message, error.ctx) from None
        except InputError as error:
            click.echo(_masked(f"Error: {error}"), err=True)
            ctx.exit(EXIT_BAD_INPUT)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(EXIT_INTERRUPTED)


@click.group(
    cls=_Commands,
    commands=[
        compare.compare,
        run.run,
        diff.diff,
        merge.merge,
        init.init,
        calibrate.calibrate,
        report.report,
        validate.validate,
        comment.comment,
        signal.signal,
        history.history,
        nightly.nightly,
        bisect.bisect,
        serve.serve,
        doctor.doctor,
        env.env,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="speedstats")
def main() -> None:
    """Is the candidate slower than the baseline, and how sure are we?

    \b
    Example:
      speedstats compare --world-size 2
    """
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
