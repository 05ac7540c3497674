import re
import sys
import venv

import pytest

from speedstats.core.errors import InputError
from speedstats.targets.spec import parse_spec
from tests.targets.support import build_wheel


@pytest.mark.parametrize(
    ("text", "kind", "framework"),
    [
        ("torch", "framework", "torch"),
        ("oneflow", "framework", "oneflow"),
        ("torch==2.13.0", "requirement", "torch"),
        ("OneFlow >= 0.8", "requirement", "oneflow"),
        ("timm==1.0.9", "requirement", None),
        ("torch @ https://example.invalid/torch.tar.gz", "requirement", "torch"),
        ("https://example.invalid/torch-2.0%2Bcpu-py3-none-any.whl", "requirement", "torch"),
        ("git+https://example.invalid/repo@main", "requirement", None),
        (sys.executable, "interpreter", None),
    ],
)
def test_forms(text, kind, framework):
    spec = parse_spec(text)
    assert (spec.kind, spec.framework) == (kind, framework)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pytorch", "Did you mean torch?"),
        ("pytorch==2.1", "Did you mean torch==2.1?"),
        ("torch=2.1", "Did you mean torch==2.1?"),
        ("OneFlow", "Did you mean oneflow?"),
        ("numpy", "Unknown target 'numpy'. A target is"),
        ("torch@2.1", "Did you mean torch==2.1?"),
        ("", "Unknown target"),
        ("--index-url=x", "Unknown target"),
        ("x" * 5000, "Unknown target"),
        ("missing/bin/python", "does not exist"),
        ("missing.whl", "does not exist"),
        ("file:///missing/tiny-1.0-py3-none-any.whl", "missing or damaged"),
        ("git:", "names no revision"),
        ("git:--upload-pack=x", "names no revision"),
    ],
    ids=lambda value: value[:30],
)
def test_anything_else_is_refused(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse_spec(text)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("notes.txt", "neither executable nor a wheel"),
        ("build.whl", "not a wheel's file name"),
        ("tiny-1.0-py3-none-any.whl", "damaged"),
    ],
)
def test_other_files_are_refused(tmp_path, name, message):
    (tmp_path / name).write_text("text")
    with pytest.raises(InputError, match=message):
        parse_spec(name)


def test_folder_needs_an_interpreter(tmp_path):
    with pytest.raises(InputError, match="no working bin/python"):
        parse_spec(str(tmp_path))


def test_environment_keeps_its_symbolic_link(tmp_path):
    venv.create(tmp_path / "my env", symlinks=True)
    python = str(tmp_path / "my env/bin/python")
    assert parse_spec("my env").source == parse_spec("my env/bin/python").source == python


def test_framework_name_wins_over_a_folder(tmp_path):
    venv.create(tmp_path / "torch", symlinks=True)
    assert parse_spec("torch").kind == "framework"
    assert parse_spec("./torch").kind == "interpreter"


def test_file_url_is_a_wheel(tmp_path):
    wheel = build_wheel(tmp_path / "a b")
    spec = parse_spec(f"tiny @ {wheel.as_uri()}")
    assert (spec.kind, spec.source) == ("wheel", str(wheel))


def test_password_reaches_only_the_installer():
    spec = parse_spec("tiny @ https://me:secret@example.invalid/tiny.tar.gz")
    assert "secret" in spec.source
    assert "secret" not in spec.text
