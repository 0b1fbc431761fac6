"""Stock PyTorch on this library: run pytest with LD_PRELOAD=<path>/libcusparseLt-preload.so, on an NVIDIA GPU.

Each test also reads the library's log, to see that its products ran on the expected backend.
"""

import copy
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

torch = pytest.importorskip("torch", reason="needs PyTorch and an NVIDIA GPU")
if not torch.cuda.is_available():
    pytest.skip("needs an NVIDIA GPU", allow_module_level=True)

from torch.nn.functional import linear  # noqa: E402
from torch.sparse import to_sparse_semi_structured  # noqa: E402

IS_PASSED_THROUGH = os.environ.get("HIPSPARSELT_BACKEND") == "cusparselt"
if torch.cuda.get_device_capability() != (9, 0) and not IS_PASSED_THROUGH:
    pytest.skip("needs Hopper, or HIPSPARSELT_BACKEND=cusparselt", allow_module_level=True)

KERNEL_PREFIX = "cusparselt_" if IS_PASSED_THROUGH else "sm90_"
FP8 = torch.float8_e4m3fn
pytestmark = pytest.mark.filterwarnings("ignore:The PyTorch API of SparseSemiStructuredTensor")
each_16_bit_type = pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)


@pytest.fixture(scope="session")
def log(tmp_path_factory):
    assert "libcusparseLt-preload" in os.environ.get("LD_PRELOAD", ""), "libcusparseLt-preload.so is not in LD_PRELOAD"
    path = tmp_path_factory.mktemp("log") / "trace.log"
    path.touch()
    os.environ.update(HIPSPARSELT_LOG_LEVEL="2", HIPSPARSELT_LOG_FILE=str(path))
    with path.open() as file:
        yield file


@pytest.fixture(autouse=True)
def products_run_here(log):
    torch.manual_seed(0)
    log.read()
    yield
    kernels = re.findall(r"\[Trace\]\[hipsparseLtMatmul\w*\].*: (\w+), split", log.read())
    assert kernels and all(kernel.startswith(KERNEL_PREFIX) for kernel in kernels), kernels


def integers(*shape, dtype):
    """So small that every sum is exact."""
    return torch.randint(-2, 3, shape).to(dtype).cuda()


def weights(rows, depth, dtype):
    """With all six patterns, and no zero among the kept values."""
    kept = torch.rand(rows, depth // 4, 4).argsort(-1) < 2
    values = torch.tensor([-2, -1, 1, 2])[torch.randint(4, kept.shape)]
    return (values * kept).view(rows, depth).to(dtype).cuda()


def exact(tensor):
    return tensor.cpu().double()


def assert_rounds_to(result, expected, dtype):
    if dtype in (torch.int8, FP8):
        limits = torch.iinfo(dtype) if dtype == torch.int8 else torch.finfo(dtype)
        expected = expected.clamp(limits.min, limits.max)
    assert result.dtype == dtype
    torch.testing.assert_close(exact(result), expected.to(dtype).double(), rtol=0, atol=0)


@each_16_bit_type
@pytest.mark.parametrize("shape", [(16, 16), (48, 80), (256, 1024)], ids=str)
def test_values_and_to_dense(dtype, shape):
    weight = weights(*shape, dtype)
    sparse = to_sparse_semi_structured(weight)
    assert torch.equal(sparse.to_dense(), weight)
    assert torch.equal(sparse.values(), weight[weight != 0].view(shape[0], -1))


@each_16_bit_type
@pytest.mark.parametrize("tokens", [(1,), (13,), (2, 8), (300,)], ids=str)
def test_linear_with_bias(dtype, tokens):
    weight, x, bias = weights(272, 528, dtype), integers(*tokens, 528, dtype=dtype), integers(272, dtype=dtype)
    expected = linear(exact(x), exact(weight), exact(bias))
    assert_rounds_to(linear(x, to_sparse_semi_structured(weight), bias), expected, dtype)


@each_16_bit_type
def test_mm_from_either_side(dtype):
    weight, x = weights(128, 256, dtype), integers(256, 40, dtype=dtype)
    sparse, expected = to_sparse_semi_structured(weight), exact(weight) @ exact(x)
    assert_rounds_to(torch.mm(sparse, x), expected, dtype)
    assert_rounds_to(torch.mm(x.t().contiguous(), sparse.t()), expected.t(), dtype)


@each_16_bit_type
def test_addmm_with_a_new_bias_each_time(dtype):
    weight, x = weights(128, 256, dtype), integers(24, 256, dtype=dtype)
    sparse = to_sparse_semi_structured(weight)
    for bias in [integers(128, dtype=dtype) for _ in range(3)]:
        assert_rounds_to(torch.addmm(bias, x, sparse.t()), exact(x) @ exact(weight).t() + exact(bias), dtype)


def operands(dtype, rows=160, depth=256, tokens=48):
    """The compressed weights, a dense operand with K contiguous, and their product."""
    weight, x = weights(rows, depth, dtype), integers(tokens, depth, dtype=dtype).t()
    return torch._cslt_compress(weight), x, exact(weight) @ exact(x)


PRODUCTS = [
    (torch.float16, None),
    (torch.bfloat16, None),
    *((torch.int8, out) for out in (None, torch.int32, torch.float16, torch.bfloat16)),
    *((FP8, out) for out in (None, torch.float32, torch.float16, torch.bfloat16)),
]


@pytest.mark.parametrize("transposed", [False, True], ids=["plain", "transposed"])
@pytest.mark.parametrize(("dtype", "out"), PRODUCTS, ids=str)
def test_each_output_type(dtype, out, transposed):
    packed, x, expected = operands(dtype)
    result = torch._cslt_sparse_mm(packed, x, out_dtype=out, transpose_result=transposed)
    assert_rounds_to(result, expected.t() if transposed else expected, out or dtype)


@pytest.mark.parametrize("out", [None, torch.float16, torch.bfloat16], ids=str)
def test_vector_alpha(out):
    packed, x, expected = operands(torch.int8)
    alpha = torch.randint(1, 5, (160,)).float().cuda()
    result = torch._cslt_sparse_mm(packed, x, alpha=alpha, out_dtype=out)
    assert_rounds_to(result, expected * exact(alpha)[:, None], out or torch.int8)


def test_scaled_mm():
    weight, x = weights(128, 256, FP8), integers(32, 256, dtype=FP8).t()
    scales = torch.tensor(0.5).cuda(), torch.tensor(4.0).cuda()
    result = torch._scaled_mm(to_sparse_semi_structured(weight), x, *scales, out_dtype=torch.bfloat16)
    assert_rounds_to(result, 2 * exact(weight) @ exact(x), torch.bfloat16)


def test_the_search_finds_a_configuration_that_runs():
    packed, x, expected = operands(torch.bfloat16, 512, 2048, 16)
    alg_id, split_k, split_k_mode, count = torch._C._cusparselt.mm_search(packed, x, None, None, None, False)
    assert 0 <= alg_id < count
    result = torch._cslt_sparse_mm(packed, x, alg_id=alg_id, split_k=split_k, split_k_mode=split_k_mode)
    assert_rounds_to(result, expected, torch.bfloat16)


def test_a_configuration_that_does_not_exist_raises():
    packed, x, expected = operands(torch.float16)
    with pytest.raises(RuntimeError, match="cusparseLtMatmulAlgSetAttribute"):
        torch._cslt_sparse_mm(packed, x, alg_id=1000)
    assert_rounds_to(torch._cslt_sparse_mm(packed, x), expected, torch.float16)


def test_a_copy_of_the_compressed_tensor_works():
    packed, x, expected = operands(torch.float16)
    assert_rounds_to(torch._cslt_sparse_mm(packed.cpu().cuda(), x), expected, torch.float16)


def test_compile():
    dense = torch.nn.Sequential(torch.nn.Linear(256, 128), torch.nn.ReLU()).half().cuda().requires_grad_(False)
    dense[0].weight.copy_(weights(128, 256, torch.float16))
    dense[0].bias.copy_(integers(128, dtype=torch.float16))
    model = copy.deepcopy(dense)
    model[0].weight = torch.nn.Parameter(to_sparse_semi_structured(model[0].weight), requires_grad=False)
    x = integers(64, 256, dtype=torch.float16)
    assert torch.equal(torch.compile(model, fullgraph=True)(x), dense(x))


def test_cuda_graph():
    weight, bias = weights(384, 1024, torch.bfloat16), integers(384, dtype=torch.bfloat16)
    sparse, x = to_sparse_semi_structured(weight), integers(16, 1024, dtype=torch.bfloat16)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):  # With no warm-up: this shape is first planned under capture.
        result = linear(x, sparse, bias)
    for _ in range(3):
        x.copy_(integers(16, 1024, dtype=torch.bfloat16))
        graph.replay()
        assert_rounds_to(result, linear(exact(x), exact(weight), exact(bias)), torch.bfloat16)


def test_the_first_call_of_a_process_can_be_captured():
    program = """
import torch
weight, x = torch.tensor([1, 0, 0, 1]).repeat(64, 16).half().cuda(), torch.ones(64, 16).half().cuda()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    result = torch._cslt_sparse_mm(torch._cslt_compress(weight), x)
graph.replay()
assert (result == 32).all()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_other_threads():
    weight, x = weights(256, 512, torch.float16), integers(16, 512, dtype=torch.float16)
    sparse, biases = to_sparse_semi_structured(weight), [integers(256, dtype=torch.float16) for _ in range(4)]
    torch.cuda.synchronize()

    def work(bias):
        with torch.cuda.stream(torch.cuda.Stream()):
            return torch.stack([linear(x, sparse, bias) for _ in range(50)]).cpu()

    with ThreadPoolExecutor(len(biases)) as threads:
        for bias, results in zip(biases, threads.map(work, biases), strict=True):
            expected = linear(exact(x), exact(weight), exact(bias))
            assert_rounds_to(results, expected.expand_as(results), torch.float16)


def test_the_profiler_sees_whose_kernel_ran():
    packed, x, _ = operands(torch.bfloat16)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        torch._cslt_sparse_mm(packed, x)
        torch.cuda.synchronize()
    kernels = [event.name for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    assert kernels and all(name.startswith("hipsparselt_") != IS_PASSED_THROUGH for name in kernels), kernels


def test_the_example():
    pytest.importorskip("transformers")
    command = [sys.executable, Path(__file__).with_name("generate.py"), "--model", "tiny", "--tokens", "4"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    assert ("Converted, on cuSPARSELt's" if IS_PASSED_THROUGH else "Converted, on our Hopper") in output
    assert float(re.search(r"differ by ([\d.]+)%", output)[1]) < 3
