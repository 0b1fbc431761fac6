"""Loads a causal language model, and makes its linear layers 2:4. Nothing here is particular to this library."""

import argparse
import os
from typing import Any

import torch
import transformers
from torch.sparse import SparseSemiStructuredTensor, SparseSemiStructuredTensorCUSPARSELT, to_sparse_semi_structured

DTYPE = torch.bfloat16
# PyTorch converts only weights whose sides are multiples of this.
SIDE_MULTIPLE = 16
LLAMA_FIELDS = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "vocab_size")
LLAMA_SHAPES = {"tiny": (256, 512, 2, 8, 1024), "llama-3-8b": (4096, 14336, 32, 32, 128256)}


def add_model_options(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--model",
        default=default,
        help=f"a Hugging Face name or folder, or for random weights one of: {', '.join(LLAMA_SHAPES)} (%(default)s)",
    )


def load_model(name: str) -> Any:
    if not torch.cuda.is_available():
        raise SystemExit("PyTorch finds no GPU, and it has 2:4 tensors only there.")
    if name not in LLAMA_SHAPES:
        return transformers.AutoModelForCausalLM.from_pretrained(name, dtype=DTYPE).to("cuda").eval()
    torch.manual_seed(0)
    shape = dict(zip(LLAMA_FIELDS, LLAMA_SHAPES[name], strict=True))
    config = transformers.LlamaConfig(**shape, num_key_value_heads=8, max_position_embeddings=8192)
    with torch.device("cuda"):
        return transformers.AutoModelForCausalLM.from_config(config, dtype=DTYPE).eval()


def linear_layers(model: Any) -> dict[str, Any]:
    """Those that can be made 2:4. The output layer stays dense: its weights are often the embedding's too."""
    layers = {
        name: module
        for name, module in model.named_modules()
        if isinstance(module, torch.nn.Linear)
        and module is not model.get_output_embeddings()
        and all(side % SIDE_MULTIPLE == 0 for side in module.weight.shape)
    }
    if not layers:
        raise SystemExit(f"The model has no torch.nn.Linear layer whose sides are multiples of {SIDE_MULTIPLE}.")
    return layers


def pruned(weight: Any) -> Any:
    """Keeps the two largest magnitudes of each group of four along a row; the earlier one wins a tie."""
    groups = weight.reshape(-1, 4)
    size = groups.abs()
    own, other = size[:, :, None], size[:, None, :]
    other_is_earlier = torch.ones(4, 4, dtype=torch.bool, device=weight.device).tril(-1)
    rank = ((other > own) | ((other == own) & other_is_earlier)).sum(-1, dtype=torch.uint8)
    return groups.masked_fill(rank >= 2, 0).view_as(weight)


def prune(model: Any) -> None:
    for layer in linear_layers(model).values():
        layer.weight = torch.nn.Parameter(pruned(layer.weight.detach()), requires_grad=False)


def convert(model: Any) -> None:
    """Compresses the pruned layers."""
    for layer in linear_layers(model).values():
        layer.weight = torch.nn.Parameter(to_sparse_semi_structured(layer.weight.detach()), requires_grad=False)


def skip_copies() -> None:
    """Stops PyTorch from padding the tokens and transposing the result, for tensors that are converted from now on.

    Each costs kernels of its own around every product. cuSPARSELt needs the padding; our kernels do not.
    """
    SparseSemiStructuredTensor._FUSE_TRANSPOSE = True
    limits = SparseSemiStructuredTensorCUSPARSELT._DTYPE_SHAPE_CONSTRAINTS
    limits[DTYPE] = limits[DTYPE]._replace(dense_min_rows=1, dense_min_cols=1)


def runs_our_kernels() -> bool:
    """Preloading is not enough: on other GPUs, or on request, NVIDIA's kernels still run."""
    return (
        "libcusparseLt-preload" in os.environ.get("LD_PRELOAD", "")
        and os.environ.get("HIPSPARSELT_BACKEND") != "cusparselt"
        and all(torch.cuda.get_device_capability(i) == (9, 0) for i in range(torch.cuda.device_count()))
    )


def library_name() -> str:
    return "our Hopper kernels" if runs_our_kernels() else "cuSPARSELt's kernels"


def relative_error(result: Any, expected: Any) -> float:
    return float((result.float() - expected.float()).norm() / expected.float().norm())
