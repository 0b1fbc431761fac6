# shellcheck shell=bash
# Installs what a build needs and is missing. Debian packages go on the system; everything else goes in $tools_dir.

say() { printf '== %s\n' "$*" >&2; }
die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}
has() { command -v "$1" >/dev/null; }

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif has sudo; then
    sudo "$@"
  else
    die "this needs root, and there is no sudo: $*"
  fi
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

refresh_apt() {
  [[ -z ${apt_is_fresh:-} ]] || return 0
  # One broken source fails the update, although the others still serve.
  as_root apt-get update -qq || say "apt-get update failed; using the package lists as they are"
  apt_is_fresh=1
}

apt_offers() {
  has apt-get || return 1
  is_installed "$1" && return
  refresh_apt
  [[ $(LC_ALL=C apt-cache policy "$1") == *"Candidate: "[0-9]* ]]
}

apt_install() {
  local package missing=()
  for package; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  if ! has apt-get; then
    say "This is not Debian or Ubuntu. The build needs your system's form of: ${missing[*]}"
    return
  fi
  say "Installing ${missing[*]}"
  refresh_apt
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

# Leaves the packages' programs in $tools_dir/python/bin.
pip_install() {
  local venv=${tools_dir:?}/python
  if [[ ! -x $venv/bin/pip ]]; then
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3 python3-venv ca-certificates
    python3 -m venv "$venv" || return
  fi
  "$venv/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# Ubuntu 22.04's default is GCC 11, and it offers GCC 12 beside that.
default_compiler_is_too_old() { [[ -z ${CXX:-} ]] && has c++ && (($(c++ -dumpversion | cut -d. -f1) < 12)); }

install_build_tools() {
  local packages=(libeigen3-dev)
  has c++ || packages+=(g++)
  has cmake || packages+=(cmake)
  has ninja || packages+=(ninja-build)
  apt_install "${packages[@]}"
  if default_compiler_is_too_old; then apt_install g++-12; fi
}

install_client_libraries() { apt_install libgtest-dev librapidcheck-dev libcli11-dev libyaml-cpp-dev libboost-context-dev libmsgpack-dev; }

install_amd_compiler() {
  if apt_offers clang-22; then
    apt_install clang-22 lld-22 llvm-22 clang-tools-22
  else
    say "This system offers no clang-22. The AMD kernels need it, or ROCm's clang under ROCM_PATH."
  fi
}

# Prints 1204 for release 12.4, and 0 for a program that is no nvcc.
nvcc_release() {
  [[ $("$1" --version 2>/dev/null) =~ release\ ([0-9]+)\.([0-9]+) ]] || true
  echo $((${BASH_REMATCH[1]:-0} * 100 + ${BASH_REMATCH[2]:-0}))
}

# Prints the path of an nvcc that can build the Hopper kernels: the system's, or the one that install_nvcc fetched.
find_nvcc() {
  local nvcc
  for nvcc in "$(command -v nvcc)" "${CUDA_HOME:-${CUDA_PATH:-/usr/local/cuda}}/bin/nvcc" \
    "$tools_dir/cuda/nvidia/cu13/bin/nvcc"; do
    if (($(nvcc_release "$nvcc") >= 1204)); then
      echo "$nvcc"
      return
    fi
  done
}

# NVIDIA's wheels hold the compiler alone, and leave the driver as it is. All must be of one release.
install_nvcc() {
  [[ -z $(find_nvcc) ]] || return 0
  say "Fetching NVIDIA's CUDA 13.0 compiler into $tools_dir/cuda"
  pip_install --upgrade --target "$tools_dir/cuda" \
    nvidia-{cuda-nvcc,cuda-crt,cuda-runtime,cuda-cccl,nvvm}'==13.0.*' ||
    say "That failed, so the Hopper kernels will be left out."
}

# Copies of HIP's headers to test ours against. They are unpacked, not installed, so as not to shadow a real ROCm.
fetch_hip_headers() {
  local scratch=$tools_dir/download package
  rm -rf "$scratch"
  mkdir -p "$scratch"
  if [[ ! -d $tools_dir/hip-debian ]] && apt_offers libamdhip64-dev && apt_offers libhipsparse-dev; then
    (cd "$scratch" && apt-get download -qq -o APT::Sandbox::User=root libamdhip64-dev libhipsparse-dev)
    for package in "$scratch"/*.deb; do dpkg-deb -x "$package" "$scratch/debian"; done
    mv "$scratch/debian/usr/include" "$tools_dir/hip-debian"
  fi
  if [[ ! -d $tools_dir/hip-triton ]]; then
    say "Fetching the HIP headers in Triton's wheel"
    pip_install --no-deps --no-compile --target "$scratch/triton" 'triton>=3.3'
    mv "$scratch/triton/triton/backends/amd/include" "$tools_dir/hip-triton"
  fi
  rm -rf "$scratch"
}

# NVIDIA's newest header and library, to test the preload library and the renaming against.
fetch_cusparselt() {
  [[ -d $tools_dir/cusparselt ]] ||
    pip_install --no-deps --no-compile --target "$tools_dir/cusparselt" 'nvidia-cusparselt-cu13==0.10.*'
}

install_doc_tools() {
  apt_install doxygen
  pip_install -r "${source_dir:?}/docs/sphinx/requirements.txt"
}

install_test_tools() {
  apt_install libopenmpi-dev openmpi-bin
  pip_install -r "${source_dir:?}/clients/samples/requirements.txt" pytest
  fetch_hip_headers
  fetch_cusparselt
}
