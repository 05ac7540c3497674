"""Stored results written for a test, and the commands that read them, run in this process."""

import itertools
import json
import math
from pathlib import Path

import pytest
from click.testing import CliRunner

from speedstats.cli.main import main
from tests.running import ROOT, Run

DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real result files are absent")
OPTIMIZERS = ("Adam", "AdamW", "SGD", "Adadelta", "RMSprop")


def command(*arguments):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    return Run(done.exit_code, done.stdout, done.stderr, None)


def save(content, name):
    """Text and bytes as they are, and anything else as JSON. A path stays a path."""
    if isinstance(content, Path):
        return content
    if not isinstance(content, bytes):
        content = (content if isinstance(content, str) else json.dumps(content)).encode()
    Path(name).write_bytes(content)
    return Path(name)


def diff(*contents, options=()):
    out = Path("diff.json")
    out.unlink(missing_ok=True)
    files = [save(each, name) for each, name in zip(contents, ("base", "head"), strict=False)]
    run = command("diff", *files, "--out", out, *options)
    run.result = json.loads(out.read_text()) if out.exists() else None
    return run


def by_id(run, field="verdict"):
    return {case["id"]: case[field] for case in run.result["cases"]}


def speeds(run):
    return {
        name: found and found["estimate"] for name, found in by_id(run, "relative_speed").items()
    }


def values(run):
    return {name: side["value"] or side["status"] for name, side in by_id(run, "candidate").items()}


def torchbench(metrics, commit="a" * 40, **environ):
    return {
        "name": "optim",
        "environ": {"pytorch_git_version": commit, **environ},
        "metrics": metrics,
    }


def optim(models=8, times=lambda name: 1.0):
    """Twenty cases a model, named as TorchBench's optimizer benchmark names them."""
    variants = ("default", "foreach", "(pt2) default", "(pt2) foreach")
    points = itertools.product(range(models), OPTIMIZERS, variants)
    names = [f"net{model}, {optimizer}, cuda, {variant}" for model, optimizer, variant in points]
    return {name: found for name in names if (found := times(name)) is not None}


def jitter(rng, spread):
    return math.exp(rng.gauss(0, spread))
