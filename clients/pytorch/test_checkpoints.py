"""Sparse checkpoints move between stock PyTorch and the preload library. Run with LD_PRELOAD, as test_pytorch.py is."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import pytest

torch = pytest.importorskip("torch", reason="needs PyTorch and an NVIDIA GPU")
if not torch.cuda.is_available() or torch.cuda.get_device_capability() != (9, 0):
    pytest.skip("needs Hopper", allow_module_level=True)

from torch.sparse import to_sparse_semi_structured  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:The PyTorch API of SparseSemiStructuredTensor")
OUTPUT_TYPES = {torch.float16: None, torch.bfloat16: None, torch.int8: torch.int32, torch.float8_e4m3fn: torch.float32}
TYPE_CODES = {torch.float16: 2, torch.bfloat16: 14, torch.int8: 3, torch.float8_e4m3fn: 28}


def make_weights():
    """Some groups have fewer than two non-zeros."""
    torch.manual_seed(1)
    weights = {}
    for dtype in OUTPUT_TYPES:
        small_shapes = [(16, 16), (48, 80), (208, 336)] if dtype.itemsize == 2 else []
        for rows, k in [*small_shapes, (32, 32), (96, 160), (160, 96), (128, 256), (32, 544), (544, 32)]:
            mask = (torch.rand(rows, k // 4, 4).argsort(-1) < 2).view(rows, k)
            weights[f"{dtype} {rows} x {k}"] = (torch.randint(-1, 3, (rows, k)) * mask).to(dtype).cuda()
    return weights


def compress_weights():
    return {name: to_sparse_semi_structured(weight) for name, weight in make_weights().items()}


def check_checkpoint(path):
    loaded, fresh = torch.load(path, weights_only=False), compress_weights()
    for name, weight in make_weights().items():
        assert loaded[name].packed.shape == fresh[name].packed.shape, name
        x = torch.randint(-1, 2, (32, weight.shape[1])).to(weight.dtype).cuda().t()
        result = torch._cslt_sparse_mm(loaded[name].packed, x, out_dtype=OUTPUT_TYPES[weight.dtype])
        assert torch.equal(result.double(), weight.double() @ x.double()), name


def run_without_preload(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, env={**os.environ, "LD_PRELOAD": ""})


def compress_to_hopper(weight):
    """Gives the bytes that the preload library of commit 095b4c9 wrote."""
    library = ctypes.CDLL("libhipsparselt.so.0")  # The preload library has loaded it.
    handle, descriptor = ctypes.create_string_buffer(512), ctypes.create_string_buffer(512)
    rows, k = map(ctypes.c_int64, weight.shape)
    size, scratch_size, type_code = ctypes.c_size_t(), ctypes.c_size_t(), TYPE_CODES[weight.dtype]
    assert library.hipsparseLtExtInitWithBackend(handle, b"hopper") == 0
    assert library.hipsparseLtStructuredDescriptorInit(handle, descriptor, rows, k, k, 16, type_code, 2, 0) == 0
    assert not library.hipsparseLtSpMMACompressedSize2(
        handle, descriptor, ctypes.byref(size), ctypes.byref(scratch_size)
    )
    packed = torch.zeros(size.value, dtype=torch.uint8, device="cuda").view(weight.dtype)
    pointers = map(ctypes.c_void_p, (weight.data_ptr(), packed.data_ptr()))
    assert library.hipsparseLtSpMMACompress2(handle, descriptor, 1, 0, *pointers, None, None) == 0
    return packed


def test_checkpoints_move_in_both_directions(tmp_path):
    torch.save(compress_weights(), tmp_path / "preloaded.pt")
    run_without_preload(__file__, tmp_path / "preloaded.pt", tmp_path / "stock.pt")
    check_checkpoint(tmp_path / "stock.pt")


def test_the_converter_upgrades_a_checkpoint_in_the_hopper_format(tmp_path):
    state = compress_weights()
    for name, weight in make_weights().items():
        state[name].packed = compress_to_hopper(weight)
    torch.save(state, tmp_path / "old.pt")
    run_without_preload(
        Path(__file__).parents[1] / "compat/upgrade_weights.py", tmp_path / "old.pt", tmp_path / "new.pt"
    )
    check_checkpoint(tmp_path / "new.pt")


if __name__ == "__main__":
    check_checkpoint(sys.argv[1])
    torch.save(compress_weights(), sys.argv[2])
