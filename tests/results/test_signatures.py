import pytest

from speedstats.measure import faults
from speedstats.results.signatures import is_same_signature, signature


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Rank 1 raised ValueError: size 12 at 0x7f3a\nmore", "ValueError: size N at N"),
        ("RuntimeError: shapes (2x64 and 3x8) differ", "RuntimeError: shapes (N and N) differ"),
        ("RuntimeError: shape [16, 3, 224] is bad. Try this", "RuntimeError: shape [N] is bad"),
        (
            "OSError: no file '/tmp/a b/c.py' or src/x.cc",
            "OSError: no file '<path> <path>' or <path>",
        ),
        ("TypeError: conv2d got float16", "TypeError: conv2d got float16"),
        ("The worker gave no answer in 5m. Raise it", "gave no answer in N"),
        ("2 ranks gave no answer in 30s.", "gave no answer in N"),
    ],
)
def test_what_varies_is_left_out(message, expected):
    assert signature(message) == expected


@pytest.mark.parametrize(
    "wording",
    [
        "CUDA out of memory",
        "CUDA error: out of memory",
        "HIP out of memory",
        "hipErrorOutOfMemory",
        "XPU out of memory",
        "PI_ERROR_OUT_OF_RESOURCES",
        "UR_RESULT_ERROR_OUT_OF_RESOURCES",
        "UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY",
        "MPS backend out of memory",
        "can't allocate memory",
        "DefaultCPUAllocator: not enough memory",
        "allocate failed",
        "RESOURCE_EXHAUSTED",
        "CUBLAS_STATUS_ALLOC_FAILED",
        "CUDNN_STATUS_ALLOC_FAILED",
    ],
)
def test_each_backends_wording_is_its_own_signature(wording):
    found = faults.from_exception(f"RuntimeError: [x.cc:7] {wording}. Tried 2.5 GiB", "", "")
    assert (found.status, found.fault.signature) == ("oom", wording)


def test_a_loaders_bus_error_is_out_of_memory():
    message = "RuntimeError: DataLoader worker (pid 71) is killed by signal: Bus error. It is"
    assert faults.from_exception(message, "", "").status == "oom"


@pytest.mark.parametrize(("kernel_killed", "status"), [(True, "oom"), (False, "crashed")])
def test_sigkill_is_out_of_memory_only_on_the_kernels_word(kernel_killed, status):
    assert faults.from_exit(-9, "Rank 0", "", kernel_killed=kernel_killed).status == status


def test_a_long_signature_keeps_the_end_that_tells_it_apart():
    first, second = (
        signature(f"Failed: {'while lowering, ' * 50}no kernel for {op}") for op in "ab"
    )
    assert first != second and first.endswith("no kernel for a") and len(first) == 500
    assert is_same_signature(first[:160], first) and not is_same_signature(first[:20], first)
