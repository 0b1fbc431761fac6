#!/usr/bin/env bash
# For the owner of an AMD GPU: builds, runs the tests and the benchmark's grid, and writes amd-report.md here.
# Usage: scripts/amd_report.sh [--built DIR] [flags for hipsparselt-bench]
set -euo pipefail

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/dependencies.sh
source "$source_dir/scripts/dependencies.sh"
# shellcheck source=scripts/gpus.sh
source "$source_dir/scripts/gpus.sh"

if [[ ${1:-} == --built ]]; then
  build_dir=${2:?--built needs a folder, such as build/release}
  shift 2
else
  targets=$(usable_amd_gpus)
  [[ -n $targets ]] || die "this machine has no AMD GPU that the library can use"
  "$source_dir/install.sh" -dc -a "$targets" -- -DHIPSPARSELT_ENABLE_CUDA=OFF
  build_dir=$source_dir/build/release
fi
programs=$build_dir/clients/staging
[[ -x $programs/hipsparselt-test && -x $programs/hipsparselt-bench ]] || die "$programs lacks the tests or the benchmark"

rocm=${ROCM_PATH:-/opt/rocm}
export HIPSPARSELT_BACKEND=amd LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$rocm/lib
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

HIPSPARSELT_LOG_LEVEL=1 "$programs/hipsparselt-test" --gtest_list_tests >"$scratch/list" ||
  die "the library cannot use this machine's AMD GPU"
device=$(head -n 1 "$scratch/list")
say "$device"

say "Running the tests"
tests=passed
"$programs/hipsparselt-test" --gtest_brief=1 2>&1 | tee "$scratch/tests" >&2 || tests=FAILED

say "Running the grid"
fp8=e4m3
[[ $device != *gfx942* ]] || fp8=e4m3fnuz
sed "s/e4m3/$fp8/" "$source_dir/clients/benchmarks/cases/grid.yaml" >"$scratch/grid.yaml"
grid=verified
{ "$programs/hipsparselt-bench" --compare --contestants dense,search --yaml "$scratch/grid.yaml" "$@" \
  2>&1 >"$scratch/grid.csv" | tee "$scratch/grid.log" >&2; } || grid=FAILED

section() { printf '\n## %s\n\n~~~\n%s\n~~~\n' "$1" "$(cat)"; }
{
  printf '# AMD report\n\n'
  printf -- '- %s\n' "$device" "ROCm: $(cat "$rocm/.info/version" 2>/dev/null || echo "not in $rocm")" \
    "Revision: $(git -C "$source_dir" describe --always --dirty 2>/dev/null || echo unknown)" \
    "Tests: $tests" "Grid: $grid"
  section Tests <"$scratch/tests"
  section "Grid, in summary" <"$scratch/grid.log"
  section Grid <"$scratch/grid.csv"
} >amd-report.md
say "Wrote $PWD/amd-report.md. Tests: $tests. Grid: $grid."
[[ $tests == passed && $grid == verified ]]
