"""Building a revision of the user's repository into an environment of its own."""

import importlib.metadata
import os
import re
import sys
from collections.abc import Callable

import uv
from packaging.requirements import Requirement

from speedstats.core import children
from speedstats.core.redaction import output_without_secrets
from speedstats.frameworks import framework_of_distribution
from speedstats.results.records import Fault
from speedstats.targets import installer, layers
from speedstats.targets.build_settings import BuildSettings
from speedstats.targets.cache import Environment, Receipt
from speedstats.targets.cloning import CheckoutFailed, check_out
from speedstats.targets.install import undeclared_requirements
from speedstats.targets.installer import Index
from speedstats.targets.interpreter import Interpreter, inspect_installed
from speedstats.targets.pythons import obtain_python
from speedstats.targets.recipes import default_python
from speedstats.targets.sources import Source
from speedstats.targets.variables import interpreter_environment

_LOG_CHARACTERS = 16 * 1024
_PIECE_CHARACTERS = 2**20
_NO_MODULE = re.compile(r"^\s*ModuleNotFoundError: No module named '([\w.]+)'", re.MULTILINE)


class BuildFailed(Exception):
    def __init__(self, message: str, log: str) -> None:
        super().__init__(message)
        self.fault = Fault(message=message, signature="build failed", log=log[-_LOG_CHARACTERS:])


class Build:
    def __init__(
        self,
        source: Source,
        settings: BuildSettings,
        base: Interpreter | None,
        framework_index: Index | None = None,
        edition: str = "",
    ) -> None:
        """`base` provides the framework. It is None if the project is one, or needs none."""
        self._source, self._settings, self._base = source, settings, base
        self._framework_index = framework_index
        self._python_version = settings.python or default_python(source.project.own_framework)
        identity = [
            [source.commit, source.changes and source.changes.digest],
            [settings.command, settings.packages, installer.package_sources(), edition],
            layers.identity(base) if base else self._python_version,
        ]
        if source.project.lock.file:
            identity.append(source.project.lock.file)
        # A new tag can change the version of the same commit.
        if tag := source.repository.ask("describe", "--tags", "--abbrev=40", source.commit):
            identity.append(tag)
        self.environment = Environment.named("build", identity)
        self.folder = self.environment.folder / "source"
        self._log = self.environment.build_log

    def run(self, say: Callable[[str], None], before_project: Callable[[], None]) -> Receipt:
        """Check out and install the revision. Raise `BuildFailed` if any step fails.

        `before_project` is called when the dependencies are there, if a build is still to come.
        """
        source, base, into = self._source, self._base, self.environment
        say(f"Building {source.description} in {into.folder}")
        self._log.parent.mkdir(exist_ok=True)
        self._log.write_bytes(b"")
        python = base.python if base else obtain_python(self._python_version, say)
        self._check(installer.create_venv(into.folder, python), "uv could not create a venv")
        try:
            check_out(source.repository, source.commit, self.folder)
        except CheckoutFailed as error:
            raise self._failed("it could not be checked out", error.log, error.advice) from error
        if source.changes:
            source.changes.apply(self.folder)
        if self._settings.command:
            # Without a pip of its own, a command's `pip install` would change the user's Python.
            seed = [str(into.python), "-m", "ensurepip", "--default-pip"]
            if children.run(seed).returncode:
                self._check(installer.pip_install(into.python, ["pip"]), "it has no pip")
        is_installed = source.project.is_installable and not self._settings.command
        self._install(is_installed, before_project)
        roots = [folder for folder in (self.folder, self.folder / "src") if folder.is_dir()]
        layers.link(into, base, () if is_installed else roots)
        if self._settings.command:
            before_project()
            self._run_command(self._settings.command)
        found = inspect_installed(into.python)
        if base:
            self._check_base_framework(base, found)
        elif extra := undeclared_requirements(found.packages()):
            self._check(installer.pip_install(into.python, extra), "uv could not install it")
        self._log.unlink()
        versions = {n: v for n, v in found.packages().items() if framework_of_distribution(n)}
        return Receipt(spec=source.description, python_version=found.version, packages=versions)

    def _install(self, with_project: bool, before_project: Callable[[], None]) -> None:
        project = self._source.project
        own = [self.folder.as_uri()] if with_project else project.dependencies
        wanted = [*own, *self._settings.packages]
        files = [self.folder / "requirements.txt"] if project.has_requirements_file else []
        lock = project.lock
        advice = f"If {lock.file} is the cause, update it or set locked = false under [build]."
        if lock.error:
            raise self._failed(f"its {lock.file} cannot be read", lock.error, advice)
        if wanted or files:
            base = self._base or inspect_installed(self.environment.python)
            # The lock's torchvision would not match a framework that the configuration chose.
            unlocked = tuple(base.frameworks) if self._settings.base else ()
            pins = [pin for pin in lock.pins if not pin.name.startswith(unlocked)]
            done = layers.install_missing(
                self.environment,
                base,
                wanted,
                files,
                pins,
                cwd=self.folder,
                framework_index=self._framework_index,
                before_project=before_project if with_project else lambda: None,
            )
            if done.returncode and lock.file:
                raise self._failed("uv could not install it", done.stderr, advice)
            self._check(done, "uv could not install it")

    def _run_command(self, command: str) -> None:
        env = interpreter_environment(self.environment.python, {})
        env.pop("PYTHONPATH", None)
        env["VIRTUAL_ENV"] = str(self.environment.folder)
        env["PATH"] += os.pathsep + os.path.dirname(uv.find_uv_bin())
        # The output goes to a file, since a framework's build prints too much to keep in memory.
        # That file is temporary, and only its masked text is kept.
        with children.scratch_folder() as scratch:
            output = scratch / "output"
            output.touch()
            logged = ["sh", "-c", 'exec sh -c "$0" >>"$1" 2>&1', command, str(output)]
            code = children.run(logged, env=env, cwd=self.folder).returncode
            with output.open(errors="replace") as raw, self._log.open("a", errors="replace") as log:
                while lines := raw.readlines(_PIECE_CHARACTERS):
                    log.write(output_without_secrets("".join(lines)))
        if code:
            raise self._failed(f"its command exited with status {code}", "")

    def _check_base_framework(self, base: Interpreter, found: Interpreter) -> None:
        """Fail if the build replaced the base's framework, or requires another version of it."""
        advice = "Set base under [build] to the framework that it needs."
        for name, folder in base.frameworks.items():
            if found.frameworks.get(name) != folder:
                raise self._failed(f"it installed a {name} of its own", "", advice)
        if self._settings.base:
            return
        versions = {n: v for n, v in base.packages().items() if n in base.framework_distributions()}
        site = [str(layers.site_packages(self.environment))]
        for package in importlib.metadata.distributions(path=site):
            if self.folder.as_uri() not in (package.read_text("direct_url.json") or ""):
                continue
            for asked in map(Requirement, package.requires or ()):
                version = None if asked.marker else versions.get(asked.name)
                if version and not asked.specifier.contains(version, prereleases=True):
                    raise self._failed(f"it needs {asked}, and would get {version}", "", advice)

    def _check(self, done: installer.Completed, cause: str) -> None:
        if done.returncode:
            advice = "To build it another way, set command under [build]."
            raise self._failed(cause, done.stderr, advice)

    def _advice_for_module(self, name: str) -> str:
        advice = f"The build has no module {name}."
        if not self._settings.command:
            return (
                f"{advice} Add its package to requires under [build-system] in pyproject.toml. "
                "Or, to build with the side's own packages, set "
                'command = "pip install --no-build-isolation ." under [build].'
            )
        return (
            f"{advice} Add its package to packages under [build]. "
            "pip builds with those only if it is given --no-build-isolation."
        )

    def _failed(self, cause: str, output: str, advice: str = "") -> BuildFailed:
        with self._log.open("a+b") as log:
            log.write(output_without_secrets(output).encode(errors="replace"))
            size = log.tell()
            log.seek(max(size - _LOG_CHARACTERS, 0))
            end = output_without_secrets(log.read().decode(sys.getfilesystemencoding(), "replace"))
        if lacking := _NO_MODULE.findall(end):
            advice = self._advice_for_module(lacking[-1])
        where = f"The full log is {self._log}" if size else ""
        message = f"Building {self._source.description} failed: {cause}."
        return BuildFailed(" ".join(filter(None, [message, advice, where])), end)
