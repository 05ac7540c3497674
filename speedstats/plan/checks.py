"""Refusing bad combinations of options, if possible before anything is installed."""

from collections.abc import Sequence

from speedstats.core.errors import InputError
from speedstats.frameworks import find_framework
from speedstats.plan.cases import PlannedCase, shape_text
from speedstats.plan.job import Job
from speedstats.plan.sides import named_framework
from speedstats.plan.workloads import Workload
from speedstats.plan.written_for import mentions, written_for

_BATCH_NORM_STRIDE = 32
_PATCH = 16
_MOST_RANKS_PER_CORE = 8


def check_job(job: Job, cases: Sequence[PlannedCase], cores: int) -> None:
    options = job.options
    if any({"input_shape", "image_size"} <= matrix.keys() for matrix in job.matrices):
        raise InputError("--input-shape and --image-size both set the image's size. Give one.")
    if options.min_speed and options.baseline is None:
        raise InputError("--min-speed needs two sides. Use compare, or --max-time.")
    if options.resume and not options.out:
        raise InputError("--resume goes on from the result in --out. Give that too.")
    _check_programs(job, cases)
    _check_own_settings(job)
    if cases and all(c.given["device"] == "mps" and c.world_size > 1 for c in cases):
        raise InputError("mps is a single device. Use --world-size 1, or --device cpu.")
    unfit = {"--shard": options.shard, "--resume": options.resume, "--profile": options.profile}
    if options.ray and (given := [name for name, is_given in unfit.items() if is_given]):
        raise InputError(f"{given[0]} is for one machine's run. Leave it out, or --ray.")
    if not options.ray and max((case.world_size for case in cases), default=1) > (
        most := _MOST_RANKS_PER_CORE * cores
    ):
        raise InputError(
            "Every rank is a process on this machine, and too many would exhaust it. "
            f"Use a --world-size of at most {most}, which is {_MOST_RANKS_PER_CORE} for each core."
        )
    has_own_execution = any(side.execution not in (None, "eager") for side in job.sides.values())
    for case in cases:
        if has_own_execution and "execution" in case.params:
            raise InputError(
                f"The execution is set both for a side and by the case {case.id}. "
                "Leave out one of them, or add --filter execution=eager."
            )
        _check_case(case)


def _check_own_settings(job: Job) -> None:
    if job.own_workloads and len(job.workloads) > 1:
        raise InputError("--candidate-workload is compared with one workload. Name only one.")
    kinds = {each.kind if each.is_program else "" for each in job.all_workloads}
    if job.own_workloads and len(kinds) > 1:
        raise InputError(
            "The sides' workloads are timed in different ways. "
            "Give both a command, both a pytest suite, or both a model or a function."
        )
    for role, side in job.sides.items():
        if side.compile_mode and "compile" not in (side.execution, *job.values("execution")):
            raise InputError(f"The {role} has a compile mode, so its execution must be compile.")
        workloads = job.workloads_of(role)
        if side.overrides and all(each.is_program for each in workloads):
            raise InputError(
                f"{workloads[0].label} cannot get the {role}'s {next(iter(side.overrides))}. "
                f"Pass it in a variable with --{role}-env, or use --{role}-workload."
            )
        for each in workloads:
            _check_framework(role, named_framework(side), each)


def _check_framework(role: str, name: str | None, workload: Workload) -> None:
    """Refuse a workload that would not use the framework that the side is named after."""
    framework, own = find_framework(name), find_framework(written_for([workload]))
    if not (framework and own) or framework == own:
        return
    is_unused = (
        framework.twins and workload.kind == "own" and not mentions(workload, framework.name)
    )
    if is_unused or workload.kind == "onnx":
        raise InputError(
            f"{workload.label} needs {own.name}, and the {role} is {framework.name}. "
            f"Name what that side should run with --{role}-workload."
        )


def _check_programs(job: Job, cases: Sequence[PlannedCase]) -> None:
    options, kinds = job.options, {each.kind for each in job.workloads.values()}
    given = {"--extract": options.extract, "--read-stdout": options.read_stdout}
    for name in (name for name, value in (given | {"--key": options.keys}).items() if value):
        if "command" not in kinds:
            raise InputError(f"{name} is for a workload like 'cmd:python bench.py'. Name one.")
    for workload in (each for each in job.workloads.values() if each.kind == "command"):
        names = [each.partition("=")[0] for each in job.command(workload).extract]
        if len({*names}) < len(names):
            raise InputError(f"Two patterns of {workload.label} have one name. Rename one.")
    if options.params and kinds <= {"command", "pytest"}:
        raise InputError("--param is for a function that takes a case. Use a variable instead.")
    if options.startup and kinds <= {"command", "pytest"}:
        raise InputError("--startup is for a model or a function. A command's time includes it.")
    is_compiled = any(side.execution not in (None, "eager") for side in job.sides.values())
    for case in (each for each in cases if each.workload.is_program):
        if case.scenario != "performance" or is_compiled:
            raise InputError(
                f"{case.id} can only be timed as it is. "
                "Leave out the scenario, the execution and --find-batch-size."
            )


def check_search(job: Job, cases: Sequence[PlannedCase]) -> None:
    """Check `--find-batch-size`, once the device and the workloads' forms are known."""
    for case in cases:
        if case.scenario != "largest_batch":
            continue
        if case.given["device"] == "cpu" and not job.options.memory_limit_bytes:
            raise InputError(
                "On a CPU, --find-batch-size would use up the machine's memory. "
                "Say how much a batch must fit in, as in --memory-limit 4GiB."
            )
        if "input_shape" not in case.params and case.workload.kind not in ("zoo", "onnx"):
            raise InputError(
                f"{case.id} does not depend on a batch size, so there is none to find. "
                "Return a bare module, or give the function a parameter named case."
            )


def _check_case(case: PlannedCase) -> None:
    given, name, kind = case.given, case.workload.label, case.workload.kind
    if case.workload.is_program:
        return
    if "optimizer" in given:
        if (case.world_size, given["mode"], case.scenario) != (1, "training", "performance"):
            raise InputError(
                f"The case {case.id} is not supported: an optimizer's step can only be timed, "
                "in training and with one rank. Exclude it."
            )
        return
    shape = given["input_shape"]
    if kind == "text" and len(shape) != 2:
        raise InputError(
            f"{name} cannot take the shape {shape_text(shape)}. Give BATCHxTOKENS, such as 4x128."
        )
    if kind in ("convolutional", "patches", "loader") and (len(shape) != 4 or shape[1] != 3):
        raise InputError(
            f"{name} cannot take the shape {shape_text(shape)}. "
            "Give BATCHx3xHEIGHTxWIDTH, such as 16x3x224x224."
        )
    if kind == "patches" and min(shape[2:]) < _PATCH:
        raise InputError(f"{name} cuts an image into patches of {_PATCH}. Use a larger one.")
    is_lone = kind == "convolutional" and shape[0] == 1 and max(shape[2:]) <= _BATCH_NORM_STRIDE
    if is_lone and given["mode"] == "training":
        raise InputError(
            f"{name} cannot train on {shape_text(shape)}: its last batch normalisation would see "
            f"a single value. Use an image above {_BATCH_NORM_STRIDE}, or a --batch-size above 1."
        )
