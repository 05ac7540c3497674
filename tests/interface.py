"""Lists what other programs may rely on, one fact to a line.

Run `python -m tests.interface` at a release, and keep its output under `tests/released/`.
"""

import dataclasses
import inspect
import tempfile
from pathlib import Path
from unittest.mock import AsyncMock

import click
import yaml

import speedstats
from speedstats.cli.main import main
from speedstats.service.routes import make_app
from tests.running import ROOT
from tests.stored import command


def describe():
    return sorted({*_commands(main, "speedstats"), *_api(), *_routes(), *_pages(), *_action()})


def _commands(group, name):
    yield f"command {name}"
    arguments = [each for each in group.params if isinstance(each, click.Argument)]
    for position, argument in enumerate(arguments):
        yield f"argument {name} {position} takes {argument.nargs}"
    for parameter in group.params:
        flags = [*parameter.opts, *parameter.secondary_opts]
        for flag in flags if isinstance(parameter, click.Option) else ():
            yield f"option {name} {flag} {'alone' if parameter.is_flag else 'with a value'}"
            if not parameter.required:
                yield f"option {name} {flag} may be left out"
            if parameter.multiple:
                yield f"option {name} {flag} may be repeated"
            if parameter.envvar:
                yield f"option {name} {flag} is read from {parameter.envvar}"
            for choice in getattr(parameter.type, "choices", ()):
                yield f"option {name} {flag} accepts {choice}"
    for word, child in getattr(group, "commands", {}).items():
        yield from _commands(child, f"{name} {word}")


def _api():
    for name in speedstats.__all__:
        yield f"name {name}"
        found = getattr(speedstats, name)
        if inspect.isfunction(found) or dataclasses.is_dataclass(found):
            yield from _parameters(name, found)
        if dataclasses.is_dataclass(found):
            properties = inspect.getmembers(found, lambda each: isinstance(each, property))
            yield from (f"property {name}.{each}" for each, _ in properties)


def _parameters(name, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = "by name" if parameter.kind is parameter.KEYWORD_ONLY else f"at {position}"
        yield f"parameter {name}({parameter.name}) {place}"
        if parameter.default is not parameter.empty:
            yield f"parameter {name}({parameter.name}) may be left out"


def _routes():
    async def handler(request):
        raise NotImplementedError

    part = AsyncMock(receive=handler, upload=handler, page=handler)
    for route in make_app(part, part, part, part).router.routes():
        yield f"route {route.method} {route.resource.canonical}"


def _pages():
    with tempfile.TemporaryDirectory() as folder:
        database, site = Path(folder, "db"), Path(folder, "site")
        command("history", "restore", ROOT / "tests/released/1", "--db", database)
        command("history", "export", site, "--format", "site", "--db", database)
        for page in site.rglob("*"):
            if page.suffix in (".html", ".json"):
                yield f"page {page.relative_to(site)}"


def _action():
    action = yaml.safe_load((ROOT / "action.yml").read_bytes())
    for kind in ("inputs", "outputs"):
        yield from (f"action {kind} {name}" for name in action[kind])


if __name__ == "__main__":
    print("\n".join(describe()))
