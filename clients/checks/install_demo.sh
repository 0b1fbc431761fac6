#!/usr/bin/env bash
# install.sh --demo adds to an existing build and removes nothing. Nothing is built or installed: the tools are stubs.
# Usage: install_demo.sh <install.sh>
set -euo pipefail
install_script=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cache=$scratch/release/CMakeCache.txt

write_stub() { install -D <(printf '#!/bin/sh\n%s\n' "$2") "$scratch/$1"; }
for program in bin/apt-get bin/sudo release/clients/staging/hipsparselt-demo; do write_stub "$program" true; done
write_stub bin/nvidia-smi false
write_stub bin/nvcc 'echo release 13.0'
write_stub bin/cmake "printf '%s\n' \"\$@\" | sed -nE 's/^-D([A-Z_]+)=/\1:STRING=/p' >'$cache.new'
if [ -s '$cache.new' ]; then mv '$cache.new' '$cache'; fi"

run_install() { PATH=$scratch/bin:$PATH "$install_script" --build_dir "$scratch" "$@" >/dev/null; }
expect_cached() {
  for entry; do
    grep -qE "^(HIPSPARSELT_)?${entry/=/:STRING=}" "$cache" || { cat "$cache" && echo "expected $entry" && exit 1; }
  done
}

run_install --demo
expect_cached ENABLE_CUDA=OFF BUILD_TESTING=OFF ENABLE_SAMPLES=ON
run_install -c
run_install --demo
expect_cached ENABLE_{CUDA,HIP,BENCHMARKS}=ON BUILD_TESTING=ON GPU_TARGETS=all
run_install -a gfx950 -- -DHIPSPARSELT_NVCC=/bin/sh
run_install --demo
expect_cached ENABLE_{CUDA,HIP,SAMPLES}=ON BUILD_TESTING=OFF GPU_TARGETS=gfx950 NVCC=/bin/sh
