#!/usr/bin/env python3
"""Checks one chip's code object and emulated traces against docs/amd-kernels.md, and prints its figures."""

import argparse
import math
import re
import sys
from collections import Counter
from itertools import product
from pathlib import Path
from typing import NamedTuple

from disassembly import (
    MATRIX,
    Instruction,
    Kernel,
    count,
    lds_access_passes_two_barriers,
    longest_load_burst,
    read_kernels,
    shortest_load_lead,
    waits_for_prefetch,
)
from emulation import Case, Emulator


class Chip(NamedTuple):
    lanes: int
    block_step_cycles: int  # a SIMD's time for one step of a 16 x 16 block
    registers: int  # of a SIMD, for each lane
    lds_bytes: int  # of a compute unit, or of RDNA's pair
    least_ceiling: float


CHIPS = {
    "gfx942": Chip(64, 32, 512, 64 << 10, 0.9),
    "gfx950": Chip(64, 16, 512, 160 << 10, 0.8),
    "gfx1200": Chip(32, 32, 1536, 128 << 10, 0.8),
    "gfx1201": Chip(32, 32, 1536, 128 << 10, 0.8),
}
SIMDS = 4
THREADS = 512
LINE_BYTES = 128
LOAD_BYTES_PER_CYCLE = 45  # 44 KiB in flight over a round trip of 1000 cycles
L1_BYTES_PER_CYCLE = 64
LDS_WORDS_PER_CYCLE = 32
INSTRUCTIONS_TO_SPLIT = 5  # an f32 in halves
ROUND_DEPTH = 512
LARGE_TILES = ["256x256_kk", "256x256_kn", "256x256_mk", "256x256_mn", "192x256_kk"]
STAGED_TILES = ["128x128", "128x32", "64x64", "32x32", "64x16", "16x16"]
WEIGHTS = [(4096, 4096), (6144, 4096), (4096, 14336), (28672, 4096), (8192, 8192)]
TOKENS = {"1 to 256": range(1, 257), "257 to 8192": [*range(257, 8192, 16), *range(272, 8193, 16)]}
STREAMING_TOKENS = range(1, 65)
METADATA_LINE_DEPTH = 1024
LEAST_BUSY_SHARE = 0.8
MOST_FETCHES = 1.05

failures: list[str] = []


def require(subject: str, holds: bool, demand: str) -> None:
    if not holds:
        failures.append(f"{subject}: {demand}")


def print_table(header: str, rows: list[list[object]]) -> None:
    print(f"| {header} |\n|{'---|' * (header.count('|') + 1)}")
    for row in rows:
        print("|", " | ".join(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row), "|")
    print()


def element_bytes(type_name: str) -> int:
    return {"f32": 4, "f16": 2, "bf16": 2}.get(type_name, 1)


def vector_work(loop: list[Instruction]) -> int:
    return count(loop, "v_") - count(loop, *MATRIX)


def waves_per_simd(chip: Chip, kernel: Kernel) -> int:
    waves = THREADS // chip.lanes // SIMDS
    by_registers = chip.registers // (waves * kernel.resources["vgpr_count"])
    return waves * min(by_registers, chip.lds_bytes // kernel.resources["group_segment_fixed_size"])


def check_every_kernel(chip: Chip, kernel: Kernel) -> None:
    name, resources = kernel.name, kernel.resources
    spilled = sum(resources[key] for key in ("private_segment_fixed_size", "vgpr_spill_count", "sgpr_spill_count"))
    require(name, bool(kernel.code) and spilled == 0, "no scratch or spills")
    require(name, count(kernel.code, "scratch_", "flat_", "s_swappc", "s_call") == 0, "no flat accesses or calls")
    # These mark entries, or an error, atomically, but wait for nothing.
    if name not in ("hipsparselt_scatter", "hipsparselt_list_entries"):
        require(name, not any("atomic" in i.opcode for i in kernel.code), "no flags between workgroups")
    require(name, resources["wavefront_size"] == chip.lanes, f"waves of {chip.lanes}")
    if name.startswith("spmm_"):
        require(name, resources["vgpr_count"] <= 256 and resources.get("agpr_count", 0) == 0, "at most 256 registers")
        require(
            name, resources["group_segment_fixed_size"] == 65536 and waves_per_simd(chip, kernel) > 0, "64 KiB of LDS"
        )
        loops = kernel.main_loops()
        require(name, len(loops) == (4 if "_fp8_" in name else 1), "one matrix opcode for each pair of types")
        require(name, all(loops), "matrix instructions in a loop")
    if name.endswith(tuple(STAGED_TILES)):
        require(name, not waits_for_prefetch(kernel), "loads stay in flight during the multiplying")


class LargeTile:
    """The figures of one step of a pipelined kernel, and the share of the time that its matrix cores can be busy."""

    def __init__(self, chip: Chip, kernel: Kernel, loop: list[Instruction], per_round: Counter[str]) -> None:
        _, type_name, tile, self.layout = kernel.name.split("_")
        self.rows = int(tile.split("x")[0])
        self.name = kernel.name
        self.kernel = kernel
        self.loop = loop
        steps = ROUND_DEPTH * element_bytes(type_name) // LINE_BYTES
        self.waves = THREADS // chip.lanes
        self.matrix = count(self.loop, *MATRIX) / steps
        self.vector = vector_work(self.loop) / steps
        self.wide_reads = count(self.loop, "ds_read_b128", "ds_load_b128") / steps
        self.loads = count(self.loop, "global_load") / steps
        self.lds_cycles = (per_round["lds_read_cycles"] + per_round["lds_write_cycles"]) / steps
        self.conflicts = per_round["lds_conflict_cycles"]
        self.lines = per_round["fetched_lines"] / steps
        self.matrix_cycles = self.rows // 16 * 16 * chip.block_step_cycles / SIMDS
        self.lead_cycles = shortest_load_lead(self.loop) * self.matrix_cycles / self.matrix
        require(self.name, per_round["matrix_instructions"] == self.matrix * steps * self.waves, "the emulator's count")

        # CDNA hides two vector instructions of 4 cycles behind each matrix instruction; RDNA hides none, of 1 cycle.
        exposed = 4 * max(self.vector - 2 * self.matrix, 0) if chip.lanes == 64 else self.vector
        # A load of 8 bytes takes L1 as long as one of 16.
        words = sum(i.opcode in ("global_load_dword", "global_load_b32") for i in self.loop) / steps
        l1_bytes = THREADS * (4 * words + 16 * (self.loads - words))
        self.ceiling = self.matrix_cycles / max(
            self.matrix_cycles + exposed * self.waves / SIMDS,
            self.lds_cycles,
            self.lines * LINE_BYTES / LOAD_BYTES_PER_CYCLE,
            l1_bytes / L1_BYTES_PER_CYCLE,
        )

    def check(self, chip: Chip, best: "LargeTile") -> None:
        name, loop = self.name, self.loop
        copies = [i for i in loop if i.opcode.startswith(("v_accvgpr", "v_mov_b64"))]
        require(name, self.conflicts == 0, "no bank conflicts")
        require(name, not lds_access_passes_two_barriers(loop), "LDS is waited for in every phase")
        require(name, self.lines <= 448, "at most 448 cache lines a step")
        require(name, self.wide_reads <= (16 if chip.lanes == 64 else 24), "each fragment is read once")
        require(name, not copies and count(loop, "s_cbranch", "s_branch") == 1, "no copies or inner branch")
        require(name, loop[-1].address - loop[0].address < 32 << 10, "under 32 KiB of code")
        if self.rows < best.rows:
            return
        require(name, self.lead_cycles >= 1000, "1000 matrix cycles for each load to arrive")
        if self.layout != "kk":
            require(name, self.ceiling >= 0.7 * best.ceiling, "0.7 of the best layout's ceiling")
            return
        wide_loads = count(loop, "global_load_dwordx4", "global_load_b128")
        require(name, self.ceiling >= chip.least_ceiling, f"a ceiling of {chip.least_ceiling}")
        require(name, self.vector < self.matrix, "under one vector instruction for each matrix instruction")
        require(name, self.loads <= 7 and wide_loads == count(loop, "global_load"), "7 loads a step, of 16 bytes")
        require(name, longest_load_burst(loop) <= 3, "loads spread over the step")


def check_large_tiles(chip: Chip, kernels: dict[str, Kernel], emulator: Emulator) -> None:
    # Types of one size move the same bytes. What two more rounds add is the main loop's alone.
    per_round: dict[tuple[int, str], Counter[str]] = {}
    for type_name in ("f16", "i8"):
        for name in LARGE_TILES:
            cases = [Case(type_name, int(name[:3]), 256, n * ROUND_DEPTH, name[-2:], name) for n in (2, 4)]
            short, long = (trace.counts for trace in emulator.trace(cases))
            per_round[element_bytes(type_name), name] = Counter({key: (long[key] - short[key]) // 2 for key in long})

    rows: list[list[object]] = []
    for type_name in ("f16", "bf16", "i8", "fp8"):
        named = {name: kernels[f"spmm_{type_name}_{name}"] for name in LARGE_TILES}
        tiles = [
            LargeTile(chip, kernel, loop, per_round[element_bytes(type_name), name])
            for name, kernel in named.items()
            for loop in kernel.main_loops()
        ]
        for tile in tiles:
            kernel = tile.kernel
            tile.check(chip, tiles[0])
            if type_name in ("f16", "i8"):
                resources = [kernel.resources["vgpr_count"], waves_per_simd(chip, kernel)]
                mix = [tile.matrix, tile.vector, tile.wide_reads, tile.loads]
                traffic = [tile.lds_cycles, tile.conflicts, tile.lines, f"{tile.ceiling:.1%}"]
                rows.append([f"`{kernel.name}`", *resources, *mix, *traffic])
    header = (
        "Kernel | Registers | Waves | Matrix | Vector | LDS reads | Loads | LDS cycles | Conflicts | Lines | Ceiling"
    )
    print_table(header, rows)


def check_staged_tiles(chip: Chip, kernels: dict[str, Kernel], emulator: Emulator) -> None:
    rows: list[list[object]] = []
    for type_name in ("f16", "i8", "f32"):
        for tile in STAGED_TILES:
            kernel = kernels[f"spmm_{type_name}_{tile}"]
            width = int(tile.split("x")[1])
            whole = Case(type_name, 128, width, 4096, "kk", tile)
            traces = emulator.trace([whole, whole._replace(split=2), whole._replace(layout="mk")])
            fetches = max(traces[0].weight_fetches, traces[1].weight_fetches)
            require(kernel.name, fetches <= MOST_FETCHES, "the weights are fetched once")

            # A stage's stores overlap nothing; its loads overlap the multiplying.
            counts = traces[0].counts
            steps = whole.depth * element_bytes(type_name) / LINE_BYTES
            matrix = whole.rows * width / 256 * steps * chip.block_step_cycles / SIMDS
            loading = counts["fetched_lines"] * LINE_BYTES / LOAD_BYTES_PER_CYCLE
            storing: float = counts["lds_write_cycles"]
            if type_name == "f32":
                matrix *= 2
                storing += (
                    storing * LDS_WORDS_PER_CYCLE * INSTRUCTIONS_TO_SPLIT / SIMDS / (16 if chip.lanes == 64 else 32)
                )
            ceiling = matrix / (max(matrix, counts["lds_read_cycles"], loading) + storing)
            resources = [kernel.resources["vgpr_count"], waves_per_simd(chip, kernel), count(kernel.code, *MATRIX)]
            rows.append([f"`{kernel.name}`", *resources, f"{ceiling:.0%}", fetches, traces[2].weight_fetches])
    print_table("Kernel | Registers | Waves | Matrix | Ceiling | Weights fetched | The same, rows contiguous", rows)


def check_default_choices(emulator: Emulator) -> None:
    rows: list[list[object]] = []
    for layout, (label, counts) in product(("kk", "mk"), TOKENS.items()):
        cases = [Case(type_name, m, n, k, layout) for type_name in ("bf16", "i8") for m, k in WEIGHTS for n in counts]
        shares = [trace.busy_share for trace in emulator.trace(cases, dry=True)]
        for case, share in zip(cases, shares, strict=True):
            require(str(case), share >= LEAST_BUSY_SHARE or layout != "kk", "work for 80% of the compute units")
        short = sum(share < LEAST_BUSY_SHARE for share in shares)
        rows.append([f"`{layout}`", label, len(cases), f"{min(shares):.0%}", short])
    print_table("Layout | Tokens | Cases | Least share of compute units with work | Cases under 80%", rows)


def check_streaming_choices(emulator: Emulator) -> None:
    rows: list[list[object]] = []
    for layout, type_name in product(("kk", "mk"), ("bf16", "i8")):
        cases = [Case(type_name, m, n, k, layout) for m, k in WEIGHTS for n in STREAMING_TOKENS]
        choices = emulator.trace(cases, dry=True)
        names = sorted({choice.kernel for choice in choices})
        samples = emulator.trace([Case(type_name, 256, 16, 4096, layout, name) for name in names])
        fetches = {sample.kernel: sample.weight_fetches for sample in samples}
        totals = []
        for case, choice in zip(cases, choices, strict=True):
            tile_columns = int(choice.kernel.split("_")[2].split("x")[1])
            totals.append(fetches[choice.kernel] * math.ceil(case.columns / tile_columns))
            # Where rows are contiguous, workgroups that share no cache line cannot outnumber these blocks.
            blocks = case.rows * element_bytes(type_name) // LINE_BYTES * case.depth // METADATA_LINE_DEPTH
            if layout == "kk" or blocks >= LEAST_BUSY_SHARE * choice.compute_units:
                require(str(case), fetches[choice.kernel] <= MOST_FETCHES, "whole cache lines")
                require(str(case), totals[-1] <= MOST_FETCHES or case.columns > 32, "the weights are fetched once")
        rows.append([f"`{layout}`", type_name, len(cases), max(totals), sum(total > MOST_FETCHES for total in totals)])
    print_table("Layout | Type | Cases | Most weights fetched | Cases over 1.05", rows)


def check_shortened_tiles(emulator: Emulator) -> None:
    """Verifies products whose large tiles are shortened, as they would fill only five eighths of the chip."""
    units = emulator.trace([Case("f16", 256, 256, ROUND_DEPTH)], dry=True)[0].compute_units
    for layout in ("kk", "mk"):
        case = Case("f16", units * 160 - 16, 16, ROUND_DEPTH, layout, f"256x256_{layout}")
        require(str(case), emulator.trace([case])[0].busy_share >= LEAST_BUSY_SHARE, "shortened tiles")


def check_no_inline_instructions(folder: Path) -> None:
    for source in folder.iterdir():
        require(source.name, not re.search(r'\basm\b[^(\n]*\((?!"")', source.read_text()), "no instruction in assembly")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arch", choices=CHIPS)
    for option in ("--code-object", "--sources", "--objdump", "--readelf", "--emulator", "--driver"):
        parser.add_argument(option, type=Path, required=True)
    arguments = parser.parse_args()
    chip = CHIPS[arguments.arch]
    kernels = read_kernels(arguments.code_object, arguments.objdump, arguments.readelf)
    emulator = Emulator(arguments.emulator, arguments.driver, arguments.arch)

    print(f"## {arguments.arch}\n")
    check_no_inline_instructions(arguments.sources)
    for kernel in kernels.values():
        check_every_kernel(chip, kernel)
    check_large_tiles(chip, kernels, emulator)
    check_staged_tiles(chip, kernels, emulator)
    check_default_choices(emulator)
    check_streaming_choices(emulator)
    check_shortened_tiles(emulator)
    if failures:
        sys.exit("\n".join([f"{len(failures)} code-object checks failed:", *failures[:40]]))


if __name__ == "__main__":
    main()
