"""A revision's own lock file and indexes."""

from pathlib import Path

import pytest

from speedstats.core.errors import InputError
from speedstats.targets.build_settings import BuildSettings
from speedstats.targets.builds import BuildFailed
from speedstats.targets.installer import Index, newest_match
from speedstats.targets.lock_files import read_lock
from speedstats.targets.project import read_project
from speedstats.targets.pythons import OWN_VERSION
from speedstats.targets.recipes import framework_recipe
from speedstats.targets.request import Needs
from speedstats.targets.spec import parse_spec
from tests.repositories import commit, git
from tests.targets.support import build_wheel, prepare, value_in

LOCKS = {
    "uv.lock": '[[package]]\nname = "tiny"\nversion = "{}"\nsource.registry = "https://pypi.org/simple"',
    "pylock.toml": '[[packages]]\nname = "tiny"\nversion = "{}"',
    "poetry.lock": '[[package]]\nname = "Tiny"\nversion = "{}"',
}


@pytest.fixture(autouse=True)
def project(private_cache, tmp_path, monkeypatch):
    for value in (1, 2, 3):
        build_wheel(tmp_path, value, version=f"{value}.0")
    (tmp_path / "project").mkdir()
    monkeypatch.chdir("project")
    git("init", "-qb", "main")


def index_with(folder, value):
    (folder / "tiny").mkdir(parents=True)
    wheel = build_wheel(folder / "tiny", value, version=f"{value}.0")
    (folder / "tiny" / "index.html").write_text(f'<a href="{wheel.name}">{wheel.name}</a>')
    return folder.as_uri()


@pytest.fixture
def only_indexes(tmp_path, monkeypatch):
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.delenv("PIP_FIND_LINKS")
    monkeypatch.setenv("PIP_INDEX_URL", index_with(tmp_path / "default", 5))


@pytest.mark.parametrize("name", LOCKS)
def test_a_change_to_the_lock_alone_changes_the_environment(name):
    commit({"requirements.txt": "tiny", name: LOCKS[name].format("1.0")})
    commit({name: LOCKS[name].format("2.0")})
    assert [value_in(prepare(spec)) for spec in ("git:HEAD~1", "git:HEAD")] == [1, 2]


@pytest.mark.parametrize("lock", [LOCKS["uv.lock"].format("9.0"), "<<<<<<< HEAD"])
def test_a_lock_that_cannot_be_followed_fails_the_build_and_names_the_way_out(lock):
    commit({"requirements.txt": "tiny", "uv.lock": lock})
    with pytest.raises(BuildFailed, match=r"uv\.lock .* locked = false"):
        prepare(".")
    assert value_in(prepare(".", needs=Needs(build=BuildSettings(locked=False)))) == 3


def test_the_release_for_this_platform_is_chosen_without_its_label():
    text = "".join(
        f'[[package]]\nname = "torch"\nversion = "{version}"\nresolution-markers = ["{marker}"]\n'
        for version, marker in (("2.2.2", "os_name == 'nt'"), ("2.13.0+cpu", "os_name != 'nt'"))
    )
    assert str(read_lock({"uv.lock": text}.get).pin_of("torch")) == "torch==2.13.0"


def test_a_labelled_framework_comes_from_the_projects_index():
    lines = "-i https://a/simple\n--extra-index-url https://b/cpu/\ntorch==2.13.0"
    project = read_project({"requirements.txt": lines + "+cpu"}.get)
    found = project.indexes.index_of("torch", project.framework_requirement)
    assert found == Index("https://b/cpu/")


@pytest.mark.parametrize("option", ["--extra-index-url", "--find-links"])
def test_the_sources_of_a_requirements_file_are_used(option, only_indexes, tmp_path):
    url = index_with(tmp_path / "own", 7) + ("/tiny" if option == "--find-links" else "")
    commit({"requirements.txt": f"{option} {url}\ntiny==7.0"})
    assert value_in(prepare(".")) == 7


def test_a_files_own_index_wins_over_pips_settings_but_not_over_uvs(
    only_indexes, tmp_path, monkeypatch
):
    commit({"requirements.txt": f"--index-url {index_with(tmp_path / 'own', 4)}\ntiny"})
    assert value_in(prepare(".")) == 4
    monkeypatch.setenv("UV_DEFAULT_INDEX", index_with(tmp_path / "for-uv", 6))
    assert value_in(prepare(".")) == 6


def test_pips_variables_and_uvs_sources_win_over_pips_files(only_indexes, tmp_path, monkeypatch):
    (tmp_path / "pip").mkdir()
    (tmp_path / "pip/pip.conf").write_text(f"[global]\nindex-url = {index_with(tmp_path / 'c', 8)}")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.delenv("PIP_CONFIG_FILE")
    assert value_in(prepare("tiny>=1")) == 5
    monkeypatch.delenv("PIP_INDEX_URL")
    assert value_in(prepare("tiny>=1")) == 8
    (tmp_path / "uv.toml").write_text(f"index-url = '{index_with(tmp_path / 'for-uv', 6)}'")
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    assert value_in(prepare("tiny>=1")) == 6


def test_extra_indexes_are_merged_as_pip_merges_them(only_indexes, tmp_path, monkeypatch):
    extra = index_with(tmp_path / "extra", 4)
    commit({"requirements.txt": f"--extra-index-url {extra}\ntiny==5.0"})
    assert value_in(prepare(".")) == 5
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", extra)
    assert value_in(prepare("tiny==5.0")) == 5
    assert (
        value_in(prepare("tiny>=1", needs=Needs(index_url=index_with(tmp_path / "named", 2)))) == 2
    )


def test_the_torch_backend_is_not_given_to_uv_with_a_named_index(
    only_indexes, tmp_path, monkeypatch
):
    # uv refuses this value, which shows whether it was given without a request to a real backend.
    monkeypatch.setenv("UV_TORCH_BACKEND", "no-such-backend")
    assert (
        value_in(prepare("tiny==2.0", needs=Needs(index_url=index_with(tmp_path / "own", 2)))) == 2
    )
    with pytest.raises(InputError, match="no-such-backend"):
        prepare("tiny==5.0")


def test_nor_is_the_backend_in_a_uv_toml(only_indexes, tmp_path, monkeypatch):
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    (tmp_path / "uv.toml").write_text('[pip]\ntorch-backend = "no-such-backend"')
    named = Index(index_with(tmp_path / "own", 2))
    assert newest_match(["tiny"], OWN_VERSION, named) == "tiny==2.0"
    assert newest_match(["tiny"], OWN_VERSION, None) is None


def test_a_lock_with_conflicting_extras_allows_its_releases_and_no_newer_one():
    lock = "\n".join(LOCKS["uv.lock"].format(version) for version in ("1.0", "2.0"))
    commit({"requirements.txt": "tiny", "uv.lock": lock})
    assert value_in(prepare(".")) == 2


def test_a_stale_lock_does_not_override_the_required_framework():
    lock = '[[package]]\nname = "torch"\nversion = "2.12.0"'
    commit({"requirements.txt": "torch==2.13.0", "uv.lock": lock})
    with pytest.raises(
        BuildFailed, match=r"requires torch==2.13.0, but its uv.lock has torch==2.12.0"
    ):
        prepare(".")
    project = read_project({"requirements.txt": "torch>=2", "uv.lock": lock}.get)
    assert str(project.locked_framework("torch", project.framework_requirement)) == "torch==2.12.0"


def test_a_relative_folder_of_links_is_that_of_the_checkout(only_indexes):
    build_wheel(Path("wheels"), 7, version="7.0")
    git("add", "wheels")
    commit({"requirements.txt": "-f ./wheels\ntiny==7.0"})
    assert value_in(prepare("git:HEAD")) == 7


def test_a_framework_and_an_index_are_found_in_included_files():
    files = {
        "requirements.txt": "-r needs/base.txt  # all of it",
        "needs/base.txt": "--extra-index-url https://a.test/cu130\ntorch\n-c pins.txt\n-r base.txt",
        "needs/pins.txt": "torch==2.5.1",
    }
    project = read_project(files.get)
    assert str(project.framework_requirement) == "torch==2.5.1" and project.indexes.has_any()


def test_a_token_in_the_path_of_an_index_is_not_in_the_origin():
    recipe = framework_recipe(parse_spec("torch"), Index("https://a.test/s3cr3t/simple"))
    assert recipe.origin == "installed by speedstats from a.test"
