"""`act`, a real workflow runner, without Docker or a network.

It copies the current folder in place of actions/checkout. The cache and the artifacts are folders,
and the shell scripts below stand in for the actions that reach them.
"""

import compileall
import json
import os
import py_compile
import re
import shutil
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.forges.downloads import programs, wheels
from tests.forges.github import REPO
from tests.running import ROOT

LOCK = ROOT / "scripts/action-lock.txt"
# Each stand-in has its inputs, its outputs and its script.
_STAND_INS = {
    "cache/restore": (
        ["path", "key", "restore-keys"],
        ["cache-hit", "cache-matched-key"],
        """
        found=$(ls -t "$CACHE" | grep -m1 "^${restore_keys:-$key}") || exit 0
        for each in $path; do
          [ ! -e "$CACHE/$found/${each##*/}" ] || cp -al "$CACHE/$found/${each##*/}" "$each"
        done
        # Hard links are fast, but jobs must not share the one file that the action rewrites.
        find "$RUNNER_TEMP" -maxdepth 5 -name speedstats.pth -exec sed -i '' {} +
        echo "cache-matched-key=$found" >> "$GITHUB_OUTPUT"
        [ "$found" != "$key" ] || echo cache-hit=true >> "$GITHUB_OUTPUT"
        """,
    ),
    "cache/save": (
        ["path", "key"],
        [],
        """
        mkdir "$CACHE/$key"
        for each in $path; do [ ! -e "$each" ] || cp -al "$each" "$CACHE/$key"; done
        """,
    ),
    "upload-artifact": (
        ["name", "path", "overwrite"],
        [],
        'rm -rf "$ARTIFACTS/$name"; cp -r "$path" "$ARTIFACTS/$name"',
    ),
    "download-artifact": (
        ["pattern", "merge-multiple", "path", "run-id", "github-token"],
        [],
        """
        [ "$merge_multiple" = true ]
        for each in "$ARTIFACTS"/$pattern; do [ ! -e "$each" ] || cp -rT "$each" "$path"; done
        """,
    ),
}


def tools():
    return programs("act") / "act", wheels(LOCK)


@dataclass
class Run:
    passed: bool
    log: str

    def ran(self, step):
        return f"Run Main {step}" in self.log


class Runner:
    def __init__(self, folder):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "Use loopback.ONLY."
        self.folder, self.cache, self.artifacts = folder, folder / "cache", folder / "artifacts"
        for each in (self.cache, self.artifacts, own := folder / "OWNER/speedstats"):
            each.mkdir(parents=True)
        shutil.copy(ROOT / "action.yml", own)
        for part in ("scripts", "speedstats", "models", "schemas"):
            shutil.copytree(ROOT / part, own / part, ignore=shutil.ignore_patterns("__pycache__"))
        # Each job gets a new copy, whose dates would make other bytecode look outdated.
        by_hash = py_compile.PycInvalidationMode.CHECKED_HASH
        compileall.compile_dir(own / "speedstats", quiet=1, invalidation_mode=by_hash)
        for name, stand_in in _STAND_INS.items():
            (folder / "actions" / name).mkdir(parents=True)
            (folder / "actions" / name / "action.yml").write_text(_composite(*stand_in))

    def run(self, name, event, forge, workflow, actor="writer", **variables):
        """Run a workflow's text for an event. `forge` has its API's URL and the job's token."""
        act, index = tools()
        (self.folder / "event.json").write_text(json.dumps(event))
        (self.folder / "speed.yml").write_text(workflow)
        command = [act, name, "-W", self.folder / "speed.yml", "-e", self.folder / "event.json"]
        command += ["-P", "ubuntu-latest=-self-hosted", "--action-offline-mode", "--actor", actor]
        command += ["--no-cache-server", "--container-daemon-socket=-"]
        command += ["--cache-server-addr=127.0.0.1", "--artifact-server-addr=127.0.0.1"]
        command += ["--secret", f"GITHUB_TOKEN={forge['GITHUB_TOKEN']}"]
        steps = workflow + (ROOT / "action.yml").read_text()
        for repo, ref in set(re.findall(r"(\w+/[\w-]+)[\w/]*@(\w{40})", steps)):
            command += ["--local-repository", f"{repo}@{ref}={self.folder / repo}"]
        server = forge["GITHUB_API_URL"].rpartition("/api/")[0]
        job = {"GITHUB_API_URL": forge["GITHUB_API_URL"], "GITHUB_SERVER_URL": server}
        job |= {"GITHUB_REPOSITORY": REPO, "CACHE": self.cache, "ARTIFACTS": self.artifacts}
        job |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": index, "PIP_CONFIG_FILE": os.devnull}
        job |= {"UV_OFFLINE": "1", "SPEEDSTATS_LOCK": self.folder / "turn.lock", **variables}
        command += [f"--env={key}={value}" for key, value in job.items()]
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        env = {"PATH": path, "HOME": str(self.folder), "ACT_DISABLE_VERSION_CHECK": "1"}
        done = subprocess.run(
            command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        print(done.stdout)
        assert "Traceback" not in done.stdout
        return Run(done.returncode == 0, done.stdout)


def _composite(inputs, outputs, script):
    env = {name.replace("-", "_"): f"${{{{ inputs.{name} }}}}" for name in inputs}
    step = {"id": "it", "name": "stand-in", "shell": "bash", "env": env, "run": script}
    action = {
        "inputs": {name: {"default": ""} for name in inputs},
        "outputs": {name: {"value": f"${{{{ steps.it.outputs.{name} }}}}"} for name in outputs},
        "runs": {"using": "composite", "steps": [step]},
    }
    return yaml.safe_dump(action)
