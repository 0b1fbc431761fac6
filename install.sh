#!/usr/bin/env bash
# Builds the library, and can also set the machine up, run the demo or the tests, and install.
set -euo pipefail

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=scripts/dependencies.sh
source "$source_dir/scripts/dependencies.sh"
# shellcheck source=scripts/gpus.sh
source "$source_dir/scripts/gpus.sh"
# shellcheck source=scripts/existing_build.sh
source "$source_dir/scripts/existing_build.sh"

usage() {
  cat <<'EOF'
Usage: ./install.sh [options] [-- CMake arguments]

      --demo                 set up, build what this machine can run, and run one verified, timed product
      --test                 set up, build everything, and run the tests
  -d, --dependencies         install the compilers and libraries that the build needs
  -c, --clients              also build the tests, the benchmark and the samples
      --docs                 also build the manual, in build/release/docs/html
  -i, --install              install after building
      --prefix DIR           where to (default: $ROCM_PATH, or /opt/rocm)
      --package              make a runtime .deb, a development .deb and a tarball, in the build folder
  -a, --architecture LIST    AMD architectures, such as "gfx942;gfx950" (default: all)
      --cuda, --use-cuda     build for NVIDIA GPUs and the CPU only
  -g, --debug                build with debug information and no optimisation, in build/debug
  -k, --relwithdebinfo       build with both, in build/release-debug
      --static               build a static library
      --address-sanitizer    build host code with AddressSanitizer
      --codecoverage         build host code with coverage counters
      --disable-hipsparselt-marker
                             leave ROC-TX markers out
      --build_dir DIR        build in DIR/release and so on (default: build)
  -h, --help                 print this

These options of upstream's script are accepted and change nothing: -r, --relocatable (every build is), --cpu_ref_lib,
--keep-build-tmp, and the kernel generator's -l, -o, -f, -b, -t, -u, -n and --enable-tensile-marker.
EOF
}

demo=false test=false dependencies=false clients=OFF docs=OFF install=false package=false
prefix=${ROCM_PATH:-/opt/rocm} build_root=$source_dir/build flavour=release build_type=Release
gpu_targets=all cuda=ON hip=ON shared=ON asan=OFF coverage=OFF marker=ON

long=demo,test,dependencies,clients,docs,install,package,prefix:,architecture:,cuda,use-cuda,debug,relwithdebinfo,static
long+=,address-sanitizer,codecoverage,disable-hipsparselt-marker,build_dir:,help,relocatable,cpu_ref_lib:
long+=,keep-build-tmp,logic:,cov:,fork:,branch:,test_local_path:,use-custom-version:,enable-tensile-marker
parsed=$(getopt --name install.sh --options dcia:gkhrl:o:f:b:t:u:n --longoptions "$long" -- "$@") ||
  die "see ./install.sh --help"
eval "set -- $parsed"
while [[ $1 != -- ]]; do
  case $1 in
    --demo) demo=true dependencies=true ;;
    --test) test=true dependencies=true clients=ON ;;
    -d | --dependencies) dependencies=true ;;
    -c | --clients) clients=ON ;;
    --docs) docs=ON ;;
    -i | --install) install=true ;;
    --package) package=true ;;
    --prefix) prefix=$(realpath -m -- "$2") && shift ;;
    -a | --architecture) gpu_targets=${2//[, ]/;} && shift ;;
    --cuda | --use-cuda) hip=OFF ;;
    -g | --debug) flavour=debug build_type=Debug ;;
    -k | --relwithdebinfo) flavour=release-debug build_type=RelWithDebInfo ;;
    --static) shared=OFF ;;
    --address-sanitizer) asan=ON ;;
    --codecoverage) coverage=ON ;;
    --disable-hipsparselt-marker) marker=OFF ;;
    --build_dir) build_root=$(realpath -m -- "$2") && shift ;;
    -h | --help) usage && exit ;;
    -[lofbtu] | --cpu_ref_lib | --logic | --cov | --fork | --branch | --test_local_path | --use-custom-version) shift ;;
  esac
  shift
done
shift
[[ $# == 0 || $1 == -* ]] || die "unexpected argument '$1'; see ./install.sh --help"

build_dir=$build_root/$flavour
tools_dir=$build_root/tools
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

samples=$clients benchmarks=$clients testing=$clients
if $demo && [[ $clients == OFF ]]; then
  samples=ON
  has_usable_nvidia_gpu || cuda=OFF
  gpu_targets=$(usable_amd_gpus)
  [[ -n $gpu_targets ]] || hip=OFF
fi

if $dependencies; then
  install_build_tools
  [[ $clients == OFF ]] || install_client_libraries
  [[ $hip == OFF ]] || install_amd_compiler
  [[ $cuda == OFF ]] || install_nvcc
  [[ $docs == OFF ]] || install_doc_tools
  if $test; then install_test_tools; fi
fi
if ! has cmake || ! has ninja; then die "the build needs cmake and ninja; ./install.sh -d installs them"; fi
if $install; then
  cmake -DCMAKE_INSTALL_PREFIX="$prefix" -Dlibdir=lib -Dincludedir=include -P "$source_dir/cmake/GuardPrefix.cmake"
fi
if default_compiler_is_too_old && has g++-12; then export CC=gcc-12 CXX=g++-12; fi
nvcc=$(find_nvcc)
if $demo && [[ $clients == OFF ]]; then keep_existing_components; fi

cmake -S "$source_dir" -B "$build_dir" -G Ninja --no-warn-unused-cli \
  -DCMAKE_BUILD_TYPE="$build_type" \
  -DCMAKE_INSTALL_PREFIX="$prefix" \
  -DROCM_PATH="${ROCM_PATH:-/opt/rocm}" \
  -DGPU_TARGETS="$gpu_targets" \
  -DHIPSPARSELT_ENABLE_CUDA="$cuda" \
  -DHIPSPARSELT_NVCC="${nvcc:-NOTFOUND}" \
  -DHIPSPARSELT_ENABLE_HIP="$hip" \
  -DHIPSPARSELT_ENABLE_CLIENT="$samples" \
  -DHIPSPARSELT_ENABLE_SAMPLES="$samples" \
  -DHIPSPARSELT_ENABLE_BENCHMARKS="$benchmarks" \
  -DHIPSPARSELT_BUILD_TESTING="$testing" \
  -DHIPSPARSELT_BUILD_SHARED_LIBS="$shared" \
  -DHIPSPARSELT_ENABLE_ASAN="$asan" \
  -DHIPSPARSELT_BUILD_COVERAGE="$coverage" \
  -DHIPSPARSELT_ENABLE_MARKER="$marker" \
  -DBUILD_DOCS="$docs" \
  -DHIPSPARSELT_TOOLS_DIR="$tools_dir" \
  "$@"
cmake --build "$build_dir" --parallel "$jobs"

if $test; then
  # Tests run side by side, so idle threads must not spin.
  OMP_WAIT_POLICY=passive ctest --test-dir "$build_dir" --parallel "$jobs" --output-on-failure --no-tests=error
fi
if $demo; then
  echo
  "$build_dir/clients/staging/hipsparselt-demo"
fi
if $package; then
  apt_install dpkg-dev file
  (cd "$build_dir" && cpack)
fi
if $install; then
  if mkdir -p "$prefix" 2>/dev/null && [[ -w $prefix ]]; then
    cmake --install "$build_dir"
  else
    as_root "$(command -v cmake)" --install "$build_dir"
  fi
  # CPack would write over the list under its usual name, or fail if root owns it.
  mv -f "$build_dir/install_manifest.txt" "$build_dir/installed_files.txt"
fi
