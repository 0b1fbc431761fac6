#!/usr/bin/env python3
"""Prunes, compresses and multiplies a real model's linear layer through the C interface, and checks it with NumPy.

The layer comes from GPT-2 on Hugging Face, from another model there, or from a local safetensors file.
"""

import argparse
import ctypes
import os
import sys
from ctypes import byref, c_char_p, c_float, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path

import ml_dtypes
import numpy as np
from device_memory import Array, memory_for, upload_zeros
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError, safe_open

BUILT_LIBRARY = Path(__file__).resolve().parents[2] / "build/release/library/libhipsparselt.so"
# Each with its hipDataType.
TYPES = {"f16": (np.dtype(np.float16), 2), "bf16": (np.dtype(ml_dtypes.bfloat16), 14)}
ORDER_COL, ORDER_ROW = 1, 2
NON_TRANSPOSE = SPARSITY_50_PERCENT = ALG_DEFAULT = 0
COMPUTE_32F = 2
PRUNE_STRIP = 1
BIAS_POINTER = 8
ALIGNMENT = 16

Opaque = ctypes.c_uint8 * 512


@dataclass
class Layer:
    weight: Array  # outputs x inputs
    bias: Array


class Library:
    """libhipsparselt with one handle."""

    def __init__(self, path: str) -> None:
        # Makes the library say why, if it refuses a call.
        os.environ.setdefault("HIPSPARSELT_LOG_LEVEL", "1")
        self.library = ctypes.CDLL(path)
        self.library.hipsparseLtGetErrorString.restype = c_char_p
        self.handle = Opaque()
        self.call("Init")
        info = (c_char_p * 16)()  # room for a hipsparseLtExtDeviceInfo_t, which starts with three strings
        self.call("ExtGetDeviceInfo", info)
        self.backend, self.arch, self.device = ((text or b"").decode() for text in info[:3])

    def call(self, name: str, *arguments: object) -> None:
        if status := self.library[f"hipsparseLt{name}"](self.handle, *arguments):
            raise RuntimeError(f"hipsparseLt{name}: {self.library.hipsparseLtGetErrorString(status).decode()}")

    def create(self, name: str, *arguments: object) -> object:
        created = Opaque()
        self.call(name, created, *arguments)
        return created


def load_layer(path: str, name: str, inputs_first: bool, dtype: np.dtype[np.generic]) -> Layer:
    with safe_open(path, framework="numpy") as file:
        names = set(file.keys())
        if f"{name}.weight" not in names:
            layers = sorted(key.removesuffix(".weight") for key in names if key.endswith(".weight"))
            raise ValueError(f"{path} has no {name}.weight; --layer may be, among others: {', '.join(layers[:8])}")
        weight = file.get_tensor(f"{name}.weight")
        if weight.ndim != 2:
            raise ValueError(f"{name}.weight is not a matrix: its shape is {weight.shape}")
        weight = weight.T if inputs_first else weight
        bias = file.get_tensor(f"{name}.bias") if f"{name}.bias" in names else np.zeros(len(weight))
    if bias.shape != (len(weight),):
        raise ValueError(f"{name} has {len(weight)} outputs but {bias.size} biases; is --layout right?")
    return Layer(np.ascontiguousarray(weight.astype(dtype)), bias.astype(dtype))


def run_on_library(library: Library, layer: Layer, x: Array, data_type: int) -> tuple[Array, Array]:
    """Returns the pruned weight, and x @ pruned.T + bias."""
    memory = memory_for(library.backend)
    m, k, n = (c_int64(size) for size in (*layer.weight.shape, len(x)))
    # D = W x, with a column for each token. In memory that is NumPy's row for each token.
    a = library.create("StructuredDescriptorInit", m, k, k, ALIGNMENT, data_type, ORDER_ROW, SPARSITY_50_PERCENT)
    b = library.create("DenseDescriptorInit", k, n, k, ALIGNMENT, data_type, ORDER_COL)
    d = library.create("DenseDescriptorInit", m, n, m, ALIGNMENT, data_type, ORDER_COL)
    matmul = library.create("MatmulDescriptorInit", NON_TRANSPOSE, NON_TRANSPOSE, a, b, d, d, COMPUTE_32F)
    bias = memory.upload(layer.bias)
    library.call("MatmulDescSetAttribute", matmul, BIAS_POINTER, byref(bias), c_size_t(ctypes.sizeof(bias)))
    selection = library.create("MatmulAlgSelectionInit", matmul, ALG_DEFAULT)
    plan = library.create("MatmulPlanInit", matmul, selection)

    compressed_size, buffer_size, workspace_size = c_size_t(), c_size_t(), c_size_t()
    library.call("SpMMACompressedSize", plan, byref(compressed_size), byref(buffer_size))
    library.call("MatmulGetWorkspace", plan, byref(workspace_size))
    weight = memory.upload(layer.weight)
    compressed = upload_zeros(memory, compressed_size.value)
    workspace = upload_zeros(memory, workspace_size.value)
    y = np.full((len(x), len(layer.weight)), np.nan, x.dtype)
    output = memory.upload(y)

    stream = c_void_p()
    alpha, beta = byref(c_float(1)), byref(c_float(0))
    library.call("SpMMAPrune", matmul, weight, weight, PRUNE_STRIP, stream)
    library.call("SpMMACompress", plan, weight, compressed, None, stream)
    library.call("Matmul", plan, alpha, compressed, memory.upload(x), beta, output, output, workspace, byref(stream), 1)

    pruned = np.empty_like(layer.weight)
    memory.download(weight, pruned)
    memory.download(output, y)
    print(f"Compressed {layer.weight.nbytes:,} bytes to {compressed_size.value:,}")
    return pruned, y


def prune_with_numpy(weight: Array) -> Array:
    """Keeps the two largest magnitudes of each group of four. The earlier one wins a tie."""
    groups = weight.astype(np.float64).reshape(-1, 4)
    dropped = np.argsort(-np.abs(groups), axis=1, kind="stable")[:, 2:]
    np.put_along_axis(groups, dropped, 0, axis=1)
    return groups.reshape(weight.shape)


def verify(layer: Layer, x: Array, pruned: Array, y: Array) -> float:
    """Returns the relative error. Raises if any element is further off than the arithmetic explains."""
    weight, inputs, bias = prune_with_numpy(layer.weight), x.astype(np.float64), layer.bias.astype(np.float64)
    if not np.array_equal(pruned.astype(np.float64), weight):
        raise RuntimeError("the pruned weight differs from NumPy's")
    expected = inputs @ weight.T + bias
    output_format = ml_dtypes.finfo(y.dtype)  # type: ignore[no-untyped-call]
    rounding = float(output_format.eps) / 2 * np.abs(expected) + float(output_format.smallest_subnormal)
    # Each of the K / 2 additions in f32 may lose a unit of the last place.
    summing = weight.shape[1] / 2 * 2.0**-23 * (np.abs(inputs) @ np.abs(weight).T + np.abs(bias))
    difference = y.astype(np.float64) - expected
    if wrong := np.count_nonzero(~(np.abs(difference) <= rounding + summing)):
        raise RuntimeError(f"{wrong} of {y.size} results differ from NumPy's")
    return float(np.linalg.norm(difference) / np.linalg.norm(expected))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", default="openai-community/gpt2", help="a model on Hugging Face")
    source.add_argument("--weights", help="a local safetensors file")
    parser.add_argument("--layer", default="h.0.mlp.c_fc", help="the tensors' name, without .weight or .bias")
    parser.add_argument(
        "--layout",
        choices=["in-out", "out-in"],
        help="the weight's axes; by default in-out for GPT-2's c_* layers, and torch.nn.Linear's out-in for others",
    )
    parser.add_argument("--type", choices=TYPES, default="f16", help="the type to multiply in")
    parser.add_argument("--tokens", type=int, default=64, help="how many random inputs to multiply")
    default_library = os.environ.get("HIPSPARSELT_LIBRARY", str(BUILT_LIBRARY))
    parser.add_argument("--library", default=default_library, help="also set by HIPSPARSELT_LIBRARY")
    arguments = parser.parse_args()
    if arguments.tokens < 1:
        parser.error("--tokens must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    library = Library(arguments.library)
    print(f"Backend: {library.backend} ({library.arch}), {library.device}")

    dtype, data_type = TYPES[arguments.type]
    is_gpt2_layer = arguments.layer.rpartition(".")[2] in ("c_attn", "c_fc", "c_proj")
    inputs_first = arguments.layout == "in-out" if arguments.layout else is_gpt2_layer
    path = arguments.weights or hf_hub_download(arguments.model, "model.safetensors")
    layer = load_layer(path, arguments.layer, inputs_first, dtype)
    outputs, inputs = layer.weight.shape
    print(f"Layer {arguments.layer}: {outputs} outputs, {inputs} inputs, {arguments.tokens} tokens, {arguments.type}")

    x = np.random.default_rng(0).standard_normal((arguments.tokens, inputs)).astype(dtype)
    pruned, y = run_on_library(library, layer, x, data_type)
    print(f"Agrees with NumPy: the same pruning, and a relative error of {verify(layer, x, pruned, y):.1e}")


if __name__ == "__main__":
    try:
        main()
    except (OSError, RuntimeError, SafetensorError, ValueError) as error:
        sys.exit(f"error: {error}")
