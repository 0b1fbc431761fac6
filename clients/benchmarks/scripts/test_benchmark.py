"""Runs hipsparselt-bench, named by HIPSPARSELT_BENCH, and the scripts as their users do."""

import csv
import io
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

SCRIPTS = Path(__file__).parent
CASES = SCRIPTS.parent / "cases"
SMALL = ["-m", "64", "-k", "64"]
BRIEFLY = ["--compare", "--seconds", "0.0001", "--rounds", "1"]


def run(*command):
    return subprocess.run([str(part) for part in command], capture_output=True, text=True, timeout=120, check=False)


def bench(*flags):
    return run(os.environ["HIPSPARSELT_BENCH"], *flags)


def rows_of(result):
    assert result.returncode == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


def case_file(directory, contents):
    path = directory / "cases.yaml"
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return path


def test_prints_upstreams_columns_and_the_backend():
    result = bench("-f", "spmm", "-i", 200, "-m", 256, "-n", 256, "-k", 256)
    (row,) = rows_of(result)
    assert result.stderr.startswith("Backend: ")
    assert ",".join(row) == (
        "sparse_b,transA,transB,M,N,K,alpha,lda,stride_a,beta,ldb,stride_b,ldc,stride_c,ldd,stride_d,"
        "config_id,hipsparselt-Gflops,us"
    )
    assert float(row["hipsparselt-Gflops"]) * float(row["us"]) == pytest.approx(2 * 256**3 / 1000, rel=1e-3)


@pytest.mark.parametrize(
    "flags",
    [
        "-f spmm_strided_batched --batch 3 --stride_a 0 --beta -2 --order R --sparse_b --search --func_version 2",
        "-f spmm -r i8_r --d_type bf16_r --bias_vector --alpha_vector_scaling --activation_type gelu --misaligned",
        "-f spmm --gate_residual --activation_type clippedrelu --activation_arg2 1 --lda 131 --transposeB T",
        "-f prune --prune_algo 0",
        "-f prune_batched --batch_count 2 --transposeA T",
        "-f compress -r bf16_r",
        "-f check",
        "-f decompress_batched --batch_count 2 --other_order",
        "-f export -r i8_r",
        "-f import -r f32_r",
        "-f prune_and_compress -r bf16_r --transposeA T",
        "-f from_csr",
        "-f from_coo --sparse_b",
        "-f to_csr --threshold 0.25",
    ],
)
def test_verifies(flags):
    result = bench("-v", 1, *flags.split())
    assert float(rows_of(result)[0]["norm_error_1"]) < 0.003
    assert "wrong" not in result.stderr


def test_raises_a_leading_dimension_that_is_too_small():
    result = bench("-f", "spmm", "--lda", 3)
    assert rows_of(result)[0]["lda"] == "128"
    assert "lda" in result.stderr


@pytest.mark.parametrize(("flags", "cause"), [("-f nothing", "nothing"), ("-f spmm -k 10", "10"), ("-m 8", "function")])
def test_a_bad_flag_is_named(flags, cause):
    result = bench(*flags.split())
    assert (result.returncode, result.stdout) == (255, "")
    assert cause in result.stderr


def test_lists_expand_and_the_command_line_overrides_them(tmp_path):
    text = "\ufeff# A comment\r\n\r\n- function: spmm\r\n  size: [{M: 16, k: 8}, {m: 32, k: 16}]\r\n  n: [1, 2]\r\n"
    path = case_file(tmp_path, text)
    sizes = [(row["M"], row["K"], row["N"]) for row in rows_of(bench("--yaml", path))]
    assert sizes == [("16", "8", "1"), ("16", "8", "2"), ("32", "16", "1"), ("32", "16", "2")]
    overridden = bench("--yaml", path, "-n", 5)
    assert [row["N"] for row in rows_of(overridden)] == ["5", "5"]
    assert "skipping 2 cases" in overridden.stderr


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- &a {m: 8, k: 8}\n- {m: 16, <<: *a}\n- {<<: *a, m: 24}", [(8, 8), (16, 8), (24, 8)]),
        ("- {<<: [{m: 8}, {m: 16, k: 16}, {k: 24}]}", [(8, 16)]),
        ("- {<<: [{<<: {m: 8, k: 8}, k: 16}, {m: 24}]}", [(8, 16)]),
        ("- {<<: {m: [8, 16, 24], k: [8, 16]}, m: 32}", [(32, 8), (32, 16)]),
        ("- {<<: {size: [{m: 8}, {m: 16}]}, size: {k: 8}}", [(128, 8)]),
        ("- size: {m: 8, <<: {m: 16, k: 16}}", [(8, 16)]),
        ("- {'<<': [{m: 8}, {m: 16}], k: 8}", [(8, 8), (16, 8)]),
        ("- &a {m: 8, k: 8}\n- {<<: *a}", [(8, 8), (8, 8)]),
    ],
)
def test_merge_keys_follow_yaml(tmp_path, text, expected):
    rows = rows_of(bench("-f", "spmm", "--yaml", case_file(tmp_path, text)))
    assert [(int(row["M"]), int(row["K"])) for row in rows] == expected


@pytest.mark.parametrize(
    ("flags", "equivalent"),
    [
        ("-r H --compute_type h --transposeA t --transposeB n", "-r f16 --transposeA T"),
        ("-r S --compute_type S --order r", "-r f32 --order R"),
        ("--a_type I8_R --d_type BF16_r --compute_type I32_R --transB t", "-r i8 --d_type bf16 --transB T"),
        ("--compute_type s --bias_vector --bias_type F32_R", "--bias_vector --bias_type f32"),
    ],
)
def test_accepts_upstreams_spellings_in_either_case(flags, equivalent):
    (row,), (expected,) = (rows_of(bench(*BRIEFLY, *SMALL, *text.split())) for text in (flags, equivalent))
    assert (row["type"], row["layout"]) == (expected["type"], expected["layout"])


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("- m: 8\n  tokens: 4\n", 2, "tokens"),
        ("- m: 8\n  n:\n    - 1\n    - many\n", 4, "many"),
        ("- m: 8\n  n:\n  k: 8\n", 2, "no value"),
        ("- m: 8\n  m: 16\n", 2, "twice"),
        ("- size: [{m: 8}, {m: 24}]\n  m: 16\n", 2, "twice"),
        ("- transA: T\n  transposeA: N\n", 2, "twice"),
        ("- <<: {M: 8}\n  m: 16\n", 2, "twice"),
        ("- m: 8\n  <<: [{k: 8}, 16]\n", 2, "list of maps"),
        ("- m: 8\n- k: 10\n", 2, "multiple of 4"),
        ("- m: 8\n  group: =1+1\n", 2, "letters"),
        ("- m: 8\n- {n: [1, 2}\n", 2, ""),
        ("m: 8\n", 1, "list of cases"),
        ("- &loop {again: *loop}\n", 1, "nested"),
        ("", 1, "no cases"),
    ],
)
def test_a_mistake_in_a_case_file_is_named_with_its_line(tmp_path, text, line, cause):
    result = bench("-f", "spmm", "--yaml", case_file(tmp_path, text))
    assert (result.returncode, result.stdout) == (255, "")
    assert f"cases.yaml:{line}: " in result.stderr
    assert cause in result.stderr


def test_a_search_fills_the_tuning_file_and_names_a_mistake_in_it(tmp_path, monkeypatch):
    path = tmp_path / "tuning.txt"
    monkeypatch.setenv("HIPSPARSELT_TUNING_FILE", str(path))
    cases = case_file(tmp_path, "- {function: spmm, m: 64, k: 64, n: [1, 8], precision: [f16, i8]}")
    for _ in range(2):
        assert len(rows_of(bench("--search", "--yaml", cases))) == 4
        assert path.read_text().count("kernel=") == 4
    monkeypatch.setenv("HIPSPARSELT_LOG_LEVEL", "4")
    log = bench("--yaml", cases).stderr
    assert log.count("from the tuning file") == log.count("[hipsparseLtMatmulPlanInit]") >= 4

    monkeypatch.delenv("HIPSPARSELT_LOG_LEVEL")
    damaged = path.read_text() + "rows=many\n"
    path.write_text(damaged)
    result = bench("-f", "spmm", "--search")
    assert (result.returncode, path.read_text()) == (255, damaged)
    assert "tuning.txt:6: rows" in result.stderr


@pytest.mark.parametrize("path", sorted(CASES.glob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_cases_run_and_are_right(path):
    batches = 1 if path.stem == "lists" else 2  # a CSR or COO list holds one matrix
    for row in rows_of(bench(*BRIEFLY, *SMALL, "-n", 16, "--batch_count", batches, "--yaml", path)):
        assert float(row["us"]) > 0
        assert float(row["error"]) < 0.01


def test_a_comparison_goes_on_after_a_case_that_fails(tmp_path):
    result = bench(*BRIEFLY, *SMALL, "--yaml", case_file(tmp_path, "- precision: [f16, i32, bf16]"))
    assert result.returncode == 1
    assert [row["type"] for row in csv.DictReader(io.StringIO(result.stdout))] == ["f16", "bf16"]
    assert "1 of 3 cases failed" in result.stderr


def test_fresh_shapes_follow_the_seed_and_cover_types_and_tokens(tmp_path):
    first, again, other = (run(sys.executable, SCRIPTS / "fresh_shapes.py", seed).stdout for seed in (1, 1, 2))
    assert first == again != other
    assert Counter(line.split()[2] for line in first.splitlines()[6:]) == {
        "f16,": 15,
        "bf16,": 15,
        "e4m3,": 15,
        "i8,": 15,
    }
    tokens = [int(line.split("n: ")[-1].split("}")[0]) for line in first.splitlines()[6:]]
    assert [sum(count <= most for count in tokens) for most in (16, 128, 1023, 16384)] == [15, 30, 45, 60]
    rows = rows_of(bench(*BRIEFLY, *SMALL, "-n", 8, "--yaml", case_file(tmp_path, first)))
    assert [bool(row["over_search"]) for row in rows] == [True] * 4


def test_the_report_gives_geometric_means_and_a_chart(tmp_path):
    (template,) = rows_of(bench(*BRIEFLY, *SMALL, "-r", "bf16", "--group", "grid"))
    results = tmp_path / "grid.csv"
    with results.open("w", newline="") as file:
        writer = csv.DictWriter(file, template)
        writer.writeheader()
        for tokens, over in ((1, 8), (256, 0.5)):
            times = {"us": 1, "dense_us": 2, "cusparselt_us": 9, "cusparselt_search_us": over}
            writer.writerow(template | times | {"n": tokens, "over_cusparselt": 9, "over_cusparselt_search": over})
    result = run(sys.executable, "-B", SCRIPTS / "report.py", results, "--chart", tmp_path / "chart.svg")
    assert "| The grid | cuSPARSELt, default | 2 | 9.000 | 9.000 |" in result.stdout
    assert "| The grid | cuSPARSELt, searched | 2 | 2.000 | 0.500 |" in result.stdout
    assert "Sparse B" not in result.stdout
    assert len(ElementTree.parse(tmp_path / "chart.svg").findall("{*}polyline")) == 3
