import hashlib
import os
import shutil
import sys
import venv

import pytest

from speedstats.core.errors import InputError
from speedstats.targets.cache import environments
from speedstats.targets.pythons import OWN_VERSION, find_python
from tests.targets.support import build_wheel, output_of, prepare, value_in


def test_interpreter_without_a_framework(tmp_path):
    venv.create("env", symlinks=True)
    target = prepare("env")
    assert (target.python, target.framework, target.root) == (
        tmp_path / "env/bin/python",
        None,
        None,
    )
    with pytest.raises(InputError, match="has no torch"):
        prepare("env", framework="torch")


@pytest.mark.parametrize("content", ["#!/bin/sh\necho hello", "#!/missing", "no shebang"])
def test_program_that_is_not_python(tmp_path, content):
    (tmp_path / "program").write_text(content)
    (tmp_path / "program").chmod(0o755)
    with pytest.raises(InputError, match="not a working Python"):
        prepare("./program")


@pytest.mark.parametrize(("framework", "message"), [("oneflow", "is torch"), ("mxnet", "Unknown")])
def test_wrong_statement_is_refused_before_installing(framework, message):
    with pytest.raises(InputError, match=message):
        prepare("torch==2.13.0", framework=framework)
    assert environments() == []


def test_requirement_is_installed_once(tmp_path):
    build_wheel(tmp_path, 1)
    build_wheel(tmp_path, 2, version="2.0")
    said = []
    old, again, new = (prepare(f"tiny=={version}", say=said.append) for version in (1, 1, 2))
    assert (value_in(old), value_in(new)) == (1, 2)
    assert old == again
    assert old.origin == "installed by speedstats from tiny==1"
    assert old.python.is_relative_to(old.root)
    assert len(said) == 2


def test_an_unpinned_requirement_is_resolved_afresh(tmp_path):
    build_wheel(tmp_path, 1)
    assert prepare("tiny>=1") == prepare("tiny>=1")
    build_wheel(tmp_path, 2, version="2.0")
    assert value_in(prepare("tiny>=1", install=False)) == 1
    assert value_in(prepare("tiny>=1")) == 2


def test_wheel_is_cached_by_content(tmp_path):
    wheel = build_wheel(tmp_path / "a b", 1)
    first = prepare(wheel)
    digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
    assert first.origin == f"wheel {wheel.name} (sha256 {digest[:8]})"
    assert prepare(shutil.copy(wheel, tmp_path)).root == first.root

    before = wheel.stat()
    build_wheel(wheel.parent, 2)
    os.utime(wheel, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (value_in(prepare(wheel)), value_in(first)) == (2, 1)


def test_another_index_is_another_environment(tmp_path, monkeypatch):
    values = []
    for value in (1, 2):
        monkeypatch.setenv(
            "PIP_FIND_LINKS", f"{build_wheel(tmp_path / str(value), value).parent} gone"
        )
        values.append(value_in(prepare("tiny==1.0")))
    assert values == [1, 2]


def test_project_in_the_current_directory_has_no_say(tmp_path):
    build_wheel(tmp_path, 1)
    build_wheel(tmp_path, 2, version="2.0")
    (tmp_path / ".python-version").write_text("2.7")
    (tmp_path / "pyproject.toml").write_text('[tool.uv]\noverride-dependencies = ["tiny==2.0"]')
    assert value_in(prepare("tiny==1.0")) == 1


def test_failed_install_shows_why_and_leaves_nothing():
    with pytest.raises(InputError, match=r"(?s)Cannot install tiny==9\. uv said:.*No solution"):
        prepare("tiny==9")
    assert environments() == []


def test_no_install_takes_a_wheel_only_from_the_cache(tmp_path):
    wheel = build_wheel(tmp_path)
    with pytest.raises(InputError, match="--no-install"):
        prepare(wheel, install=False)
    assert environments() == []
    assert prepare(wheel) == prepare(wheel, install=False)


def test_environment_that_lost_its_python_is_made_again(tmp_path):
    wheel = build_wheel(tmp_path)
    python = prepare(wheel).python
    python.unlink()
    python.symlink_to(tmp_path / "uninstalled")
    assert value_in(prepare(wheel)) == 1


def test_wheel_for_another_platform(tmp_path):
    with pytest.raises(InputError, match="another platform"):
        prepare(build_wheel(tmp_path, tag="cp310-cp310-win_amd64"))


@pytest.mark.parametrize("as_requirement", [False, True])
def test_python_follows_the_wheels_tags(tmp_path, as_requirement):
    others = [version for version in ("3.10", "3.11", "3.12") if version != OWN_VERSION]
    version = next(filter(find_python, others), None)
    if version is None:
        pytest.skip("needs a second Python")
    tag = f"cp{version.replace('.', '')}"
    platform = (
        f"linux_{os.uname().machine}" if sys.platform == "linux" else "macosx_10_9_universal2"
    )
    wheel = build_wheel(tmp_path, tag=f"{tag}-{tag}-{platform}")
    target = prepare("tiny==1.0" if as_requirement else wheel)
    assert output_of(target, "import sys, tiny; print(sys.version)").startswith(f"{version}.")
