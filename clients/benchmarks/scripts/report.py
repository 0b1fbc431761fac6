#!/usr/bin/env python3
"""Turns the output of `hipsparselt-bench --compare` into a Markdown table of speedups, and a chart."""

import argparse
import csv
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from chart import Series, draw_chart

Row = dict[str, str]
Selector = Callable[[Row], bool]

# The columns that identify a case.
CASE_COLUMNS = ["group", "function", "type", "output", "m", "k", "n", "batches", "layout", "epilogue", "interleaved"]
BASELINE_NAMES = {
    "over_cusparselt": "cuSPARSELt, default",
    "over_cusparselt_search": "cuSPARSELt, searched",
    "over_dense": "dense",
    "over_search": "our own search",
    "over_plain": "ours, plain layout and no epilogue",
    "over_copy": "a copy's bytes per second",
    "accuracy": "cuSPARSELt's error over ours",
}


class Comparison(NamedTuple):
    cases: str
    select: Selector
    column: str


def select_group(name: str, *functions: str) -> Selector:
    return lambda row: row["group"] == name and row["interleaved"] == "0" and row["function"] in (functions or ["spmm"])


def select_grid(min_n: int = 1, max_n: int = sys.maxsize, types: tuple[str, ...] = ("bf16", "e4m3", "i8")) -> Selector:
    return lambda row: select_group("grid")(row) and min_n <= int(row["n"]) <= max_n and row["type"] in types


SEARCHED = "over_cusparselt_search"
COMPARISONS = [
    Comparison("The grid", select_grid(), "over_cusparselt"),
    Comparison("The grid", select_grid(), SEARCHED),
    Comparison("The grid", select_grid(), "over_dense"),
    Comparison("The grid, interleaved", lambda row: row["group"] == "grid" and row["interleaved"] == "1", SEARCHED),
    Comparison("bf16, up to 64 tokens", select_grid(max_n=64, types=("bf16",)), SEARCHED),
    Comparison("8-bit, up to 64 tokens", select_grid(max_n=64, types=("e4m3", "i8")), SEARCHED),
    Comparison("256 tokens", select_grid(256, 256), SEARCHED),
    Comparison("1024 tokens and more", select_grid(1024), SEARCHED),
    Comparison("Fresh shapes", select_group("fresh"), SEARCHED),
    Comparison("Fresh shapes", select_group("fresh"), "over_search"),
    Comparison("Layout {layout}", select_group("layouts"), SEARCHED),
    Comparison("Sparse B", select_group("sparse_b"), SEARCHED),
    Comparison("Batches of small matrices", select_group("batches"), SEARCHED),
    Comparison("f32", select_group("f32"), SEARCHED),
    Comparison("Bias, GELU and an alpha vector", select_group("epilogue"), "over_plain"),
    Comparison("Channel and token scales, and a bias", select_group("quantised"), "over_plain"),
    Comparison("The same with a sparse B", select_group("quantised_sparse_b"), "over_plain"),
    Comparison("8-bit with N contiguous", select_group("n_contiguous"), "over_plain"),
    Comparison("Odd leading dimensions", select_group("odd_ld"), "over_plain"),
    Comparison("Compress, {layout}", select_group("weights", "compress"), "over_cusparselt"),
    Comparison("{function}", select_group("weights", "prune_strip", "prune_tile", "check"), "over_cusparselt"),
    Comparison("{function}", select_group("weights", "prune_strip", "check"), "over_copy"),
    Comparison("Describe, plan and destroy, host time", select_group("host", "plan"), "over_cusparselt"),
    Comparison("One matmul call, host time", select_group("host", "launch"), "over_cusparselt"),
    Comparison("Error, long K", lambda row: row["group"].startswith("error_"), "accuracy"),
]


def read_results(paths: list[Path]) -> list[Row]:
    """Returns the rows of the default configuration. For a case that was run twice, the later file wins."""
    cases: dict[tuple[str, ...], Row] = {}
    for path in paths:
        with path.open(newline="", encoding="utf-8-sig") as file:
            reader = csv.DictReader(file, restval="")
            if not {*CASE_COLUMNS, "config_id", "notes"} <= set(reader.fieldnames or []):
                raise ValueError(f"{path} does not start with the header of hipsparselt-bench --compare")
            for row in reader:
                if row["config_id"] == "0":
                    cases[tuple(row[column] for column in CASE_COLUMNS)] = row
    return list(cases.values())


def compute_ratio(row: Row, column: str) -> float | None:
    if column != "accuracy":
        return float(row[column]) if row[column] else None
    errors = [float(row[name]) for name in ("cusparselt_error", "cusparselt_search_error") if row[name]]
    return min(errors) / float(row["error"]) if errors and row["us"] and float(row["error"]) > 0 else None


def format_table_row(name: str, column: str, rows: list[Row]) -> str:
    ratios = [value for row in rows if (value := compute_ratio(row, column)) is not None]
    figures = [f"{geometric_mean(ratios):.3f}", f"{min(ratios):.3f}"] if ratios else ["", ""]
    count = f"{len(ratios)}" if len(ratios) == len(rows) else f"{len(ratios)} of {len(rows)}"
    if failed_count := sum(not row["us"] for row in rows):
        count += f" ({failed_count} failed in this library)"
    if wrong_count := sum(f"{column.removeprefix('over_')} wrong" in row["notes"] for row in rows):
        count += f" ({wrong_count} with a wrong result from the baseline)"
    return f"| {' | '.join([name, BASELINE_NAMES[column], count, *figures])} |"


def format_table(rows: list[Row]) -> str:
    lines = ["| Cases | Baseline | Count | Geometric mean | Minimum |", "|---|---|---|---|---|"]
    for comparison in COMPARISONS:
        rows_by_name: dict[str, list[Row]] = {}
        for row in filter(comparison.select, rows):
            rows_by_name.setdefault(comparison.cases.format(**row), []).append(row)
        lines += [format_table_row(name, comparison.column, selected) for name, selected in rows_by_name.items()]
    return "\n".join(lines)


def compute_speed_over_dense(rows: list[Row]) -> list[Series]:
    columns = {
        "This library": "us",
        "cuSPARSELt, searched": "cusparselt_search_us",
        "cuSPARSELt, default": "cusparselt_us",
    }
    complete = [
        row for row in filter(select_grid(), rows) if all(row[column] for column in ("dense_us", *columns.values()))
    ]
    if not complete:
        raise ValueError("the chart needs cases of the grid with times for this library and all three baselines")

    def compute_mean(column: str, tokens: int) -> float:
        return geometric_mean(
            float(row["dense_us"]) / float(row[column]) for row in complete if int(row["n"]) == tokens
        )

    counts = sorted({int(row["n"]) for row in complete})
    return [
        Series(name, [(tokens, compute_mean(column, tokens)) for tokens in counts]) for name, column in columns.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="CSV files")
    parser.add_argument("--chart", type=Path, help="write the grid's speed over dense to this SVG file")
    arguments = parser.parse_args()
    try:
        rows = read_results(arguments.results)
        print(format_table(rows))
        if arguments.chart:
            chart = draw_chart("Speed over dense cuBLASLt (geometric mean)", "Tokens", compute_speed_over_dense(rows))
            arguments.chart.write_text(chart, encoding="utf-8")
    except (OSError, ValueError) as error:
        sys.exit(f"report.py: {error}")


if __name__ == "__main__":
    main()
