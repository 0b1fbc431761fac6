"""Asks the library, on the emulator, what it would choose and what its kernels move."""

import json
import os
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class Case(NamedTuple):
    type: str
    rows: int
    columns: int
    depth: int
    layout: str = "kk"
    kernel: str = "default"
    split: int = 1


class Trace(NamedTuple):
    kernel: str
    counts: Counter[str]
    compute_units: int
    busy_share: float  # of the compute units
    weight_fetches: float  # over the compressed size


@dataclass
class Emulator:
    folder: Path
    driver: Path
    arch: str

    def trace(self, cases: list[Case], dry: bool = False) -> list[Trace]:
        """Of each case's matrix kernel. A dry run gives only its name and its grid."""
        lines = "".join(" ".join(map(str, ("launch" if dry else "run", *case))) + "\n" for case in cases)
        settings = {"LD_LIBRARY_PATH": str(self.folder), "HIPSPARSELT_EMULATOR_ARCH": self.arch}
        if dry:
            settings["HIPSPARSELT_EMULATOR_DRY_RUN"] = "1"
        with tempfile.NamedTemporaryFile("r") as file:
            environment = os.environ | settings | {"HIPSPARSELT_EMULATOR_TRACE": file.name}
            answers = subprocess.check_output(self.driver, input=lines, env=environment, text=True).splitlines()
            launches = [launch for launch in map(json.loads, file) if launch["kernel"].startswith("spmm_")]

        traces = []
        for (units, compressed_bytes), launch in zip(map(str.split, answers), launches, strict=True):
            kernel = launch.pop("kernel")
            fetches = launch.pop("fetched_bytes_by_allocation_size").get(compressed_bytes, 0) / int(compressed_bytes)
            busy_share = min(launch["workgroups"] / int(units), 1)
            traces.append(Trace(kernel, Counter(launch), int(units), busy_share, fetches))
        return traces
