"""The converter, against the documented Hopper format and the preload library on the CPU backend."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

SCRIPT_PATH = Path(__file__).with_name("upgrade_weights.py")
TYPES = {"f16": (2, np.uint16), "i8": (3, np.uint8)}
SHAPES = [(32, 32), (96, 160), (80, 48), (128, 256), (3, 8)]


def make_matrix(row_count, k, dtype, group_size=4):
    generator = np.random.default_rng(1)
    mask = generator.random((row_count, k // group_size, group_size)).argsort(-1) < group_size // 2
    return generator.integers(1, 100, (row_count, k), dtype) * mask.reshape(row_count, k)


def compress_to_hopper(matrices):
    """Follows docs/formats.md. An f32 matrix is given as its halves, all of whose kept ones are non-zero."""
    batch_count, row_count, k = matrices.shape
    size = matrices.itemsize
    values = np.zeros((batch_count, row_count, -(-k * size // 32) * 16 // size), matrices.dtype)
    values[:, :, : k // 2] = matrices[matrices != 0].reshape(batch_count, row_count, -1)
    metadata = np.full((batch_count, -(-row_count // 64), -(-k // 64), 512), 0xEE, np.uint8)
    for batch, row, octet in np.ndindex(batch_count, row_count, k // 8):
        p = np.flatnonzero(matrices[batch, row, 8 * octet : 8 * octet + 8]) % 4
        r, j = row % 64, octet % 8
        t, h = 32 * (r // 16) + 4 * (r % 8), r // 8 % 2
        offset = 4 * (t + j // 2) + 2 * h + j % 2 if size == 2 else 4 * (t + 2 * (j // 4) + h) + j % 4
        metadata[batch, row // 64, octet // 8, offset] = p[0] | p[1] << 2 | p[2] << 4 | p[3] << 6
    return values.tobytes() + metadata.tobytes()


def compress_with_preload_library(matrix, type_code):
    library = ctypes.CDLL(os.environ["PRELOAD_LIBRARY"])
    handle, descriptor = ctypes.create_string_buffer(1024), ctypes.create_string_buffer(1024)
    rows, k = map(ctypes.c_int64, matrix.shape)
    size, scratch_size = ctypes.c_size_t(), ctypes.c_size_t()
    assert library.cusparseLtInit(handle) == 0
    assert library.cusparseLtStructuredDescriptorInit(handle, descriptor, rows, k, k, 16, type_code, 2, 0) == 0
    assert (
        library.cusparseLtSpMMACompressedSize2(handle, descriptor, ctypes.byref(size), ctypes.byref(scratch_size)) == 0
    )
    compressed = ctypes.create_string_buffer(size.value)
    assert library.cusparseLtSpMMACompress2(handle, descriptor, 1, 0, matrix.tobytes(), compressed, None, None) == 0
    return compressed.raw


def run_converter(directory, data, *flags):
    (directory / "old").write_bytes(data)
    command = [sys.executable, SCRIPT_PATH, directory / "old", directory / "new", *map(str, flags)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("type_name", TYPES)
def test_converted_bytes_are_what_the_preload_library_writes(tmp_path, type_name, shape):
    type_code, dtype = TYPES[type_name]
    matrix = make_matrix(*shape, dtype)
    assert (
        run_converter(tmp_path, compress_to_hopper(matrix[None]), "--shape", *shape, "--type", type_name).stderr == ""
    )
    actual = (tmp_path / "new").read_bytes()
    expected = compress_with_preload_library(matrix, type_code)
    assert actual.ljust(len(expected), b"\0") == expected


@pytest.mark.parametrize("type_name", ["f16", "i8", "f32"])
def test_dense_output_is_the_original_batch(tmp_path, type_name):
    if type_name == "f32":
        matrices = (make_matrix(2 * 72, 40, np.uint32, 2) * np.uint32(0x10001)).view(np.uint16)
    else:
        matrices = make_matrix(2 * 72, 40, TYPES[type_name][1])
    data = compress_to_hopper(matrices.reshape(2, 72, -1))
    assert run_converter(tmp_path, data, "--shape", 72, 40, "--type", type_name, "--batches", 2, "--dense").stderr == ""
    assert (tmp_path / "new").read_bytes() == matrices.tobytes()


@pytest.mark.parametrize(("shape", "reason"), [((128, 64), "expected at least"), ((32, 64), "is not valid")])
def test_a_wrong_shape_is_an_error_and_writes_nothing(tmp_path, shape, reason):
    data = compress_to_hopper(make_matrix(64, 64, np.uint16)[None])
    assert reason in run_converter(tmp_path, data, "--shape", *shape, "--type", "f16").stderr
    assert not (tmp_path / "new").exists()


def test_an_existing_output_is_kept(tmp_path):
    (tmp_path / "new").write_bytes(b"earlier")
    assert "exists" in run_converter(tmp_path, bytes(1024), "--shape", 16, 16, "--type", "f16").stderr
    assert (tmp_path / "new").read_bytes() == b"earlier"
