"""The hardware chooses a framework's build. The framework is a tiny one, on local indexes."""

import functools
import http.server
import os
import threading
from pathlib import Path

import pytest

from speedstats.core.errors import InputError
from speedstats.frameworks import FRAMEWORKS
from speedstats.frameworks.base import Framework
from speedstats.run.preparing import matching_bases
from speedstats.targets import hardware, installer
from speedstats.targets.build_settings import BuildSettings
from speedstats.targets.builds import BuildFailed
from speedstats.targets.prepare import prepare_base
from speedstats.targets.request import Needs
from speedstats.targets.spec import parse_spec
from tests.forges.downloads import free_port
from tests.repositories import commit, git
from tests.running import write
from tests.targets.support import build_wheel, output_of, prepare

RELEASES = {"usual": ("1.0", "2.0"), "cpu": ("2.0+cpu",), "own": ("2.0+own",)}


@pytest.fixture(autouse=True)
def url(private_cache, tmp_path, monkeypatch):
    """Serve the indexes. `usual` takes PyPI's place, without counting as the user's setting."""
    for index, versions in RELEASES.items():
        for version in versions:
            for name, requires in (("tiny", ""), ("eyes", f"tiny=={version[:3]}"), ("other", "")):
                (tmp_path / index).mkdir(exist_ok=True)
                build_wheel(tmp_path / index / name, name=name, version=version, requires=requires)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        write(f"index-url = '{url}/usual'", "as-pypi.toml")
        as_pypi = ["--config-file", str(tmp_path / "as-pypi.toml")]
        monkeypatch.setattr(installer, "_config_options", lambda: as_pypi)
        for name in ("PIP_NO_INDEX", "PIP_FIND_LINKS"):
            monkeypatch.delenv(name)
        monkeypatch.setenv("UV_HTTP_RETRIES", "0")
        framework = Framework(
            name="tiny",
            display_name="Tiny",
            repository_url=url,
            marker_file="tiny.py",
            distributions=("tiny",),
            requirements=("tiny",),
            cpu_index_url=f"{url}/cpu",
            companions=("eyes",),
            auto_detect=True,
        )
        monkeypatch.setitem(FRAMEWORKS, "tiny", framework)
        monkeypatch.setattr(hardware, "_GPU_FILES", (f"{tmp_path}/nvidia*",))
        monkeypatch.setattr(hardware, "_GPU_PROGRAM", f"{tmp_path}/smi")
        monkeypatch.setattr(hardware, "_PCI_VENDORS", f"{tmp_path}/vendor*")
        write("0x1af4\n", "vendor0")
        yield url
        server.shutdown()


@pytest.fixture
def project(monkeypatch):
    git("init", "-qb", "main", "project")
    monkeypatch.chdir("project")


def versions(target, *names):
    program = f"from importlib.metadata import version; print(*map(version, {names or ['tiny']}))"
    return output_of(target, program)


def pair(*specs):
    def base_of(spec, allows_hardware_choice):
        needs = Needs(allows_hardware_choice=allows_hardware_choice)
        return prepare_base(parse_spec(str(spec)), needs=needs, say=print)

    return [versions(base.complete()) for base in matching_bases(specs, base_of, print).values()]


@pytest.mark.parametrize("spec", ["tiny", "tiny==2.0", "tiny>=1"])
def test_without_a_gpu_the_cpu_build_is_installed_and_named(spec, capsys):
    target = prepare(spec)
    assert versions(target) == "2.0+cpu" and target.origin.endswith("CPU build")
    assert "has no GPU" in capsys.readouterr().out


@pytest.mark.parametrize("sign", ["nvidia0", "smi", "vendor1"])
def test_with_a_gpu_not_even_a_cached_cpu_build_is_used(sign):
    prepare("tiny>=1")
    assert versions(prepare("tiny>=1", install=False)) == "2.0+cpu"
    write("0x10de\n", sign)
    os.chmod(sign, 0o755)
    with pytest.raises(InputError, match="not in the cache"):
        prepare("tiny>=1", install=False)
    assert versions(prepare("tiny>=1")) == "2.0"


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("UV_INDEX", "{url}/own"),
        ("UV_DEFAULT_INDEX", "{url}/own"),
        ("PIP_INDEX_URL", "{url}/own"),
        ("PIP_CONFIG_FILE", "[global]\nindex-url = {url}/own"),
        ("PIP_CONFIG_FILE", "[install]\nextra_index_url =\n  {url}/own"),
        ("UV_CONFIG_FILE", "index-url = '{url}/own'"),
    ],
)
def test_a_configured_index_wins(variable, value, url, monkeypatch):
    assert versions(prepare("tiny")) == "2.0+cpu"
    value = value.format(url=url)
    if variable.endswith("FILE"):
        write(value, "settings")
        value = os.path.abspath("settings")
    if variable == "UV_CONFIG_FILE":
        monkeypatch.setattr(installer, "_config_options", list)
    monkeypatch.setenv(variable, value)
    assert versions(prepare("tiny")) == "2.0+own"


def test_the_choice_can_be_switched_off_or_sent_to_a_mirror(url, monkeypatch):
    for value, version in ((f"{url}/own", "2.0+own"), ("off", "2.0")):
        monkeypatch.setenv("SPEEDSTATS_TINY_CPU_INDEX", value)
        assert versions(prepare("tiny")) == version


def test_an_index_that_cannot_be_reached_is_named_and_not_tried_again(monkeypatch, capsys):
    closed = f"127.0.0.1:{free_port()}/cpu"
    monkeypatch.setenv("SPEEDSTATS_TINY_CPU_INDEX", f"http://ann:hunter2hunter2@{closed}")
    target, said = prepare("tiny"), capsys.readouterr().out
    assert versions(target) == "2.0" and "CPU" not in target.origin
    assert f"{closed}, so PyPI's larger build is used" in said and "hunter2" not in said
    assert prepare("tiny").python == target.python and capsys.readouterr().out == ""


def test_both_sides_get_the_same_kind_of_build():
    cpu, usual = (next(Path(index).glob("tiny/*2.0*")) for index in ("cpu", "usual"))
    assert pair("tiny", "tiny==2.0") == pair(cpu, "tiny") == ["2.0+cpu", "2.0+cpu"]
    assert pair(usual, "tiny") == ["2.0", "2.0"]
    assert pair("tiny==2.0", "tiny==1.0") == ["2.0", "1.0"]  # The CPU index has no 1.0.


@pytest.mark.usefixtures("project")
def test_revisions_get_the_same_kind_of_build():
    commit({"requirements.txt": "tiny==1.0"})
    commit({"requirements.txt": "tiny==2.0"})
    assert pair("git:HEAD", ".") == ["2.0+cpu", "2.0+cpu"]
    assert pair("git:HEAD~1", ".") == ["1.0", "2.0"]


@pytest.mark.usefixtures("project")
def test_only_companions_follow_the_framework_to_its_index(tmp_path):
    commit({"requirements.txt": "tiny\neyes\nother"})
    for target in (prepare("."), prepare("tiny", needs=Needs(packages=("eyes", "other")))):
        assert versions(target, "tiny", "eyes", "other") == "2.0+cpu 2.0+cpu 2.0"
    (tmp_path / "cpu/eyes").rename(tmp_path / "gone")
    with pytest.raises(BuildFailed) as failure:
        prepare(".", needs=Needs(build=BuildSettings(packages=("eyes",))))
    assert "set SPEEDSTATS_TINY_CPU_INDEX=off" in failure.value.fault.log


UV_INDEX = "[[tool.uv.index]]\nname = 'own'\nurl = '{url}/own'\n"
UV_SOURCE = UV_INDEX + "explicit = true\n[[tool.uv.sources.tiny]]\nindex = 'own'\n"
POETRY = "[[tool.poetry.source]]\nname = 'own'\nurl = '{url}/own'\n[tool.poetry.dependencies]\n"


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize(
    ("name", "text", "version"),
    [
        ("requirements.txt", "--index-url {url}/own\ntiny\neyes", "2.0+own"),
        ("requirements.txt", "--extra-index-url {url}/own\ntiny==2.0\neyes", "2.0+own"),
        ("requirements.txt", "--extra-index-url {url}/own\ntiny==1.0\neyes", "1.0"),
        ("uv.toml", "[[index]]\nurl = '{url}/own'", "2.0+own"),
        ("pyproject.toml", UV_SOURCE, "2.0+own"),
        ("pyproject.toml", UV_SOURCE + "marker = 'os_name == \"nt\"'", "2.0"),
        ("pyproject.toml", POETRY + "tiny.source = 'own'", "2.0+own"),
    ],
)
def test_a_projects_own_index_wins(name, text, version, url):
    commit({"requirements.txt": "tiny\neyes", name: text.format(url=url)})
    assert versions(prepare("."), "tiny", "eyes") == f"{version} {version}"
