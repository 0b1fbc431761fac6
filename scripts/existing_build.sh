# shellcheck shell=bash
# Reads the CMake cache in $build_dir, so that --demo adds to an existing build and removes nothing from it.

# Prints nothing for a variable that is not there.
read_cache() { sed -n "s/^$1:[A-Z]*=//p" "${build_dir:?}/CMakeCache.txt" | tail -n 1; }

is_enabled_in_cache() { [[ $(read_cache "HIPSPARSELT_$1" | tr '[:lower:]' '[:upper:]') == @(ON|TRUE|YES|Y|1) ]]; }

# Updates install.sh's variables.
# shellcheck disable=SC2034
keep_existing_components() {
  [[ -f $build_dir/CMakeCache.txt ]] || return 0
  local cached
  if is_enabled_in_cache ENABLE_CUDA; then
    cuda=ON
    cached=$(read_cache HIPSPARSELT_NVCC)
    if [[ -x $cached ]]; then nvcc=$cached; fi
  fi
  if is_enabled_in_cache ENABLE_HIP; then
    hip=ON
    cached=$(read_cache GPU_TARGETS)
    if [[ ${cached:-all} == all ]]; then
      gpu_targets=all
    else
      gpu_targets=$(tr ';' '\n' <<<"$cached;$gpu_targets" | awk 'NF && !seen[$0]++' | paste -sd ';')
    fi
  fi
  if is_enabled_in_cache ENABLE_CLIENT; then
    if is_enabled_in_cache ENABLE_BENCHMARKS; then benchmarks=ON; fi
    if is_enabled_in_cache BUILD_TESTING; then testing=ON; fi
  fi
}
