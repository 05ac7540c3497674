"""Shell completion for workloads, targets and suites."""

import contextlib
from collections.abc import Iterable

import click
from click.shell_completion import CompletionItem

from speedstats.core.errors import InputError
from speedstats.frameworks import FRAMEWORKS


def workloads(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    from speedstats.plan.workloads import BUILT_IN

    return _matches_or_files(BUILT_IN, typed)


def targets(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    return _matches_or_files([*FRAMEWORKS, *_from_config(ctx, "targets")], typed)


def suites(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from speedstats.plan.config_file import built_in_suites

    names = dict.fromkeys([*built_in_suites(), *_from_config(ctx, "suites")])
    return [name for name in names if name.startswith(typed)]


def _from_config(ctx: click.Context, table: str) -> list[str]:
    from speedstats.plan.config_file import load_config

    with contextlib.suppress(InputError):
        return [*getattr(load_config(ctx.params.get("config")), table)]
    return []


def _matches_or_files(names: Iterable[str], typed: str) -> list[CompletionItem]:
    found = [CompletionItem(name) for name in names if name.startswith(typed)]
    return found or [CompletionItem(typed, type="file")]
