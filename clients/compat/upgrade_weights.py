#!/usr/bin/env python3
"""Converts weights from version 1 of the Hopper format to cuSPARSELt's, which the preload library reads.

Nothing in the bytes names their format, so convert only what an earlier preload library compressed, and only once.
"""

import argparse
import gc
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

ELEMENT_SIZES = {"f16": 2, "bf16": 2, "i8": 1, "e4m3": 1, "e5m2": 1, "f32": 4}
BLOCK_EDGE, BLOCK_SIZE = 64, 512


def count_blocks(extent: int, block_extent: int = BLOCK_EDGE) -> int:
    return -(-extent // block_extent)


def split_parts(data: Bytes, row_count: int, k: int, element_size: int, batch_count: int) -> tuple[Bytes, Bytes]:
    """Returns the values as [batch, row, byte], and the metadata as [batch, row block, K block, nibble]."""
    value_pitch = 16 * count_blocks(k * element_size // 2, 16)
    block_counts = (batch_count, count_blocks(row_count), count_blocks(k))
    metadata_start = batch_count * row_count * value_pitch
    size = metadata_start + BLOCK_SIZE * int(np.prod(block_counts))
    if data.size < size:
        raise ValueError(f"the compressed matrix has {data.size} bytes; expected at least {size} for that shape")
    metadata = data[metadata_start:size]
    nibbles = np.stack([metadata & 15, metadata >> 4], axis=-1).reshape(*block_counts, 2 * BLOCK_SIZE)
    if not np.isin(nibbles, (4, 8, 9, 12, 13, 14)).all():
        raise ValueError("the metadata is not valid in the Hopper format; check the shape and the type")
    return data[:metadata_start].reshape(batch_count, row_count, value_pitch), nibbles


def decompress_matrix(data: Bytes, row_count: int, k: int, element_size: int, batch_count: int = 1) -> Bytes:
    """Returns the pruned matrix as [batch, row, byte], with K contiguous."""
    if element_size == 4:  # It is stored as the matrix of its 16-bit halves.
        return decompress_matrix(data, row_count, 2 * k, 2, batch_count)
    values, nibbles = split_parts(data, row_count, k, element_size, batch_count)
    # A nibble's index has row bits 4 and 5, row bits 0 to 2, the high bits of the group, row bit 3, and its low bits.
    low_group_count = 8 // element_size
    nibbles = nibbles.reshape(*nibbles.shape[:3], 4, 8, 16 // low_group_count, 2, low_group_count)
    nibbles = nibbles.transpose(0, 1, 3, 6, 4, 2, 5, 7).reshape(batch_count, -1, 16 * count_blocks(k))
    nibbles = nibbles[:, :row_count, : k // 4]
    positions = np.stack([nibbles & 3, nibbles >> 2], axis=-1)
    kept = np.ascontiguousarray(values[:, :, : k * element_size // 2]).view(f"u{element_size}")
    dense = np.zeros((batch_count, row_count, k // 4, 4), kept.dtype)
    np.put_along_axis(dense, positions, kept.reshape(positions.shape), axis=-1)
    return dense.reshape(batch_count, row_count, k).view(np.uint8)


def convert_matrix(data: Bytes, row_count: int, k: int, element_size: int) -> Bytes:
    """For one 8-bit or 16-bit matrix that was compressed with K contiguous."""
    values, nibbles = split_parts(data, row_count, k, element_size, 1)
    # Each group of 16 nibbles, or of 16 bytes, is transposed as a 4 x 4 matrix.
    if element_size == 1:
        nibbles = nibbles.reshape(-1, 4, 4, 2).swapaxes(1, 2)
    else:
        nibbles = nibbles.reshape(count_blocks(row_count), -1, 32, 2, 4, 4).transpose(0, 1, 3, 2, 5, 4)
        nibbles = nibbles.reshape(count_blocks(row_count), -1, BLOCK_SIZE)[:, : count_blocks(k, 32)]
    pairs = nibbles.reshape(-1, 2)
    return np.concatenate([values.reshape(-1), pairs[:, 0] | pairs[:, 1] << 4])


def convert_checkpoint(input_path: Path, output_file: Any) -> int:
    """Compresses every sparse tensor of a torch.save file again, on the GPU. Returns how many matrices there were."""
    import torch
    from torch.sparse import SparseSemiStructuredTensorCUSPARSELT

    def find_sparse_tensors() -> dict[int, Any]:
        return {id(item): item for item in gc.get_objects() if type(item) is SparseSemiStructuredTensorCUSPARSELT}

    earlier_tensors = find_sparse_tensors()
    checkpoint = torch.load(input_path, weights_only=False)
    converted: dict[int, Any] = {}  # Tied weights share their bytes.
    updates = []
    for tensor in (tensor for key, tensor in find_sparse_tensors().items() if key not in earlier_tensors):
        for name, (row_count, k) in (("packed", tensor.shape), ("packed_t", reversed(tensor.shape))):
            if (packed := getattr(tensor, name)) is None:
                continue
            if packed.data_ptr() not in converted:
                data = packed.detach().cpu().flatten().view(torch.uint8).numpy()
                dense = torch.from_numpy(decompress_matrix(data, row_count, k, packed.element_size())[0])
                converted[packed.data_ptr()] = torch._cslt_compress(dense.view(packed.dtype).cuda()).to(packed.device)
            updates.append((tensor, name, converted[packed.data_ptr()]))
    if not updates:
        raise ValueError(f"{input_path} holds no SparseSemiStructuredTensorCUSPARSELT")
    for tensor, name, packed in updates:
        setattr(tensor, name, packed)
    torch.save(checkpoint, output_file)
    return len(converted)


def convert_raw_file(arguments: argparse.Namespace) -> Bytes:
    row_count, k = arguments.shape
    if min(row_count, k, arguments.batches) < 1 or k % 8 != 0:
        raise ValueError(f"--shape is {row_count} {k}; expected positive sizes and batches, and a multiple of 8 for K")
    data, element_size = np.fromfile(arguments.input, np.uint8), ELEMENT_SIZES[arguments.type]
    if arguments.dense:
        return decompress_matrix(data, row_count, k, element_size, arguments.batches)
    if element_size == 4 or arguments.batches > 1:
        raise ValueError("only NVIDIA's library knows the format of f32 and of batches; use --dense, and compress that")
    return convert_matrix(data, row_count, k, element_size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "input", type=Path, help="a torch.save file that you trust, or with --shape a compressed buffer"
    )
    parser.add_argument("output", type=Path, help="a new file")
    parser.add_argument("--shape", type=int, nargs=2, metavar=("ROWS", "K"), help="of a matrix with K contiguous")
    parser.add_argument("--type", choices=ELEMENT_SIZES, help="its element type")
    parser.add_argument("--batches", type=int, default=1)
    parser.add_argument("--dense", action="store_true", help="write the pruned matrix, with K contiguous")
    arguments = parser.parse_args()
    if (arguments.shape is None) != (arguments.type is None):
        parser.error("--shape and --type go together")
    try:
        with arguments.output.open("xb") as output_file:
            try:
                if arguments.shape is None:
                    print(f"converted {convert_checkpoint(arguments.input, output_file)} matrices")
                else:
                    output_file.write(convert_raw_file(arguments).tobytes())
            except BaseException:
                arguments.output.unlink()
                raise
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
