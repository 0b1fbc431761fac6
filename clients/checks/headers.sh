#!/usr/bin/env bash
# Builds a program and rocm6_types.c strictly, as C99 and as C++, with only one set of vendor headers, and runs them.
# Usage: headers.sh <program> <library> <where the types must come from: HIP, CUDA or NOWHERE> [compiler flags]
set -euo pipefail
program=$1 library=$2 origin=$3
shift 3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cat >"$scratch/origin.h" <<EOF
#include <hipsparselt/hipsparselt.h>
#if !defined(HIPSPARSELT_TYPES_FROM_HIP) && !defined(HIPSPARSELT_TYPES_FROM_CUDA)
#define HIPSPARSELT_TYPES_FROM_NOWHERE
#endif
#ifndef HIPSPARSELT_TYPES_FROM_$origin
#error "the types do not come from $origin"
#endif
typedef char structs_are_512_bytes[sizeof(hipsparseLtMatmulPlan_t) == 512 ? 1 : -1];
enum { kNamesThatOlderHeadersLack = sizeof HIP_R_16BF + sizeof HIP_R_8F_E4M3 + sizeof HIP_R_8F_E5M2_FNUZ + sizeof HIPSPARSE_ORDER_COL };
EOF

# Prints flags for the compiler's own include path, through copies of its folders that lack the vendors' headers.
path_without_vendors() {
  local folder copy
  echo -nostdinc
  "$@" -E -v /dev/null 2>&1 | sed -n '/^#include </,/^End/s/^ //p' | while read -r folder; do
    copy=$(mktemp -d -p "$scratch")
    find "$folder/" -mindepth 1 -maxdepth 1 ! -name 'hip*' ! -name 'cuda*' -exec ln -s -t "$copy" {} +
    echo "-isystem$copy"
  done
}

for language in "${CC:-cc} -xc -std=c99" "${CXX:-c++} -xc++ -std=c++17"; do
  read -ra compiler <<<"$language"
  mapfile -t path < <(LC_ALL=C path_without_vendors "${compiler[@]}")
  for source in "$program" "$(dirname "$0")/rocm6_types.c"; do
    "${compiler[@]}" -Wall -Wextra -pedantic -Werror "${path[@]}" "$@" -include "$scratch/origin.h" "$source" \
      -xnone "$library" -Wl,-rpath,"$(dirname "$library")" -o "$scratch/program"
    "$scratch/program"
  done
done

# The last language was C++17.
"${compiler[@]}" -Wall -Wextra -pedantic -Werror "${path[@]}" "$@" -fsyntax-only - <<<'#include <hipsparselt/hipsparselt.hpp>'
