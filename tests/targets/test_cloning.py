"""A side's checkout of a private repository, with real git, Git LFS and Gitea."""

import base64
import os
import shutil
from pathlib import Path

import pytest

from speedstats.targets.builds import BuildFailed
from tests.forges import servers
from tests.forges.downloads import programs
from tests.repositories import commit, git
from tests.targets.support import output_of, prepare

LFS = {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"}
FROM_TAGS = """
    [project]
    name = "model"
    dynamic = ["version"]
    [build-system]
    requires = ["setuptools", "setuptools-scm"]
    build-backend = "setuptools.build_meta"
    [tool.setuptools_scm]
"""


@pytest.fixture(autouse=True)
def own_git(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{programs('git-lfs')}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture(scope="module")
def forge():
    with pytest.MonkeyPatch.context() as patch:
        with_lfs = servers._GITEA.replace("[server]", "[server]\nLFS_START_SERVER = true")
        patch.setattr(servers, "_GITEA", with_lfs)
        with servers.gitea("ann") as server:
            yield server


def start(folder, origin):
    git("init", "-qb", "main", folder)
    os.chdir(folder)
    git("lfs", "install", "--local")
    git("remote", "add", "origin", origin)


def private(forge, name):
    forge.ask("ann", "POST", "/user/repos", name=name, private=True)
    return f"{forge.url}/ann/{name}.git"


def with_token(forge, url):
    return url.replace("://", f"://ann:{forge.tokens['ann']}@")


def two_revisions(outer_url, inner_url):
    """Each revision has its own LFS file, and its own commit of a submodule with another."""
    start("outer", outer_url)
    start("inner", inner_url)
    os.chdir("..")
    for age in ("old", "new"):
        os.chdir("inner")
        commit({**LFS, "inner.bin": f"{age} inner"})
        os.chdir("..")
        git("submodule", "add", "-q", "-f", f"../{Path(inner_url).name}", "inner")
        commit({**LFS, "outer.bin": f"{age} outer"})


def files_of(spec):
    folder = prepare(spec).checkout.folder
    assert git("-C", folder, "status", "--porcelain") == ""
    return [(folder / name).read_text() for name in ("outer.bin", "inner/inner.bin")]


@pytest.mark.parametrize("is_removed", [False, True])
def test_everything_comes_from_the_users_clone_without_a_token(forge, is_removed):
    two_revisions(*(private(forge, f"{name}-{is_removed}") for name in ("outer", "inner")))
    if is_removed:
        git("rm", "-q", "inner")
    assert files_of("git:HEAD~1") == ["old outer", "old inner"]
    assert files_of("git:HEAD") == ["new outer", "new inner"]


@pytest.mark.parametrize("way", ["header", "url"])
def test_what_the_clone_lacks_is_fetched_with_its_login_which_is_not_stored(forge, way, tmp_path):
    outer, inner = (private(forge, f"{name}-{way}") for name in ("outer", "inner"))
    two_revisions(with_token(forge, outer), with_token(forge, inner))
    for folder in ("inner", "."):
        git("-C", folder, "push", "-q", "origin", "main")
    git("clone", "-q", with_token(forge, outer), "../clone")
    os.chdir("../clone")
    git("lfs", "install", "--local")
    git("remote", "set-url", "origin", outer)
    with pytest.raises(BuildFailed, match="git lfs fetch origin"):
        prepare("git:HEAD~1")
    token = forge.tokens["ann"].encode()
    login = base64.b64encode(b"ann:" + token)
    if way == "header":  # This is how actions/checkout leaves a clone.
        git("config", f"http.{forge.url}/.extraheader", f"AUTHORIZATION: basic {login.decode()}")
    else:
        git("remote", "set-url", "origin", with_token(forge, outer))
    assert files_of("git:HEAD~1") == ["old outer", "old inner"]
    stored = [file for file in (tmp_path / "my cache").rglob("*") if file.is_file()]
    assert [f for f in stored if token in f.read_bytes() or login in f.read_bytes()] == []


def test_a_submodule_that_cannot_be_had_names_the_fix(forge):
    two_revisions(private(forge, "outer"), private(forge, "inner"))
    shutil.rmtree("inner")
    with pytest.raises(BuildFailed, match="git submodule update --init"):
        prepare("git:HEAD")


@pytest.mark.parametrize("depth", [[], ["--depth=1", "--no-tags"]])
def test_a_version_that_is_made_from_tags_is_right(depth, tmp_path, monkeypatch):
    monkeypatch.delenv("PIP_NO_INDEX")  # The real setuptools-scm makes the version.
    git("init", "-qb", "main", "origin")
    os.chdir("origin")
    commit({"pyproject.toml": FROM_TAGS, "model.py": ""})
    git("tag", "-am", "release", "v1.4.0")
    last = [commit({"model.py": f"N = {number}"}) for number in range(2)][-1]
    git("clone", "-q", *depth, Path.cwd().as_uri(), "../clone")
    os.chdir("../clone")
    program = "from importlib.metadata import version; print(version('model'))"
    assert output_of(prepare("."), program) == f"1.4.1.dev2+g{last[:9]}"
    git("tag", "v2.0.0")
    target = prepare(".")
    assert output_of(target, program) == "2.0.0"
    os.chdir(tmp_path)
    shutil.rmtree("clone")
    assert git("-C", target.checkout.folder, "log", "--format=%s").split() == ["change"] * 3


@pytest.mark.parametrize("kind", ["--no-local", "--depth=3", "--filter=blob:none"])
def test_any_kind_of_clone_gives_its_tags_and_keeps_its_depth(kind):
    git("init", "-qb", "main", "origin")
    os.chdir("origin")
    git("config", "uploadpack.allowFilter", "true")
    commits = [commit({"model.py": f"N = {number}"}) for number in range(4)]
    git("tag", "v1", commits[1])
    git("clone", "-q", kind, Path.cwd().as_uri(), "../clone")
    os.chdir("../clone")
    git("tag", "of-a-folder", f"{commits[3]}^{{tree}}")
    folder = prepare("git:HEAD~1").checkout.folder
    assert (folder / "model.py").read_text() == "N = 2"
    assert git("-C", folder, "describe", "--tags", "--dirty") == f"v1-1-g{commits[2][:7]}"
    assert git("rev-list", "--count", "HEAD") == ("3" if "depth" in kind else "4")
