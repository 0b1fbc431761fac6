#!/usr/bin/env bash
# Every name in NVIDIA's header has a renamed twin in ours, the translation gives each constant NVIDIA's number, and
# the preload library exports each function under a soname of its own.
# Usage: twins.sh <cusparseLt.h> <preload library> <compiler and flags>...
set -euo pipefail
header=$1 preload=$2
shift 2
rename() { sed -E -f "$(dirname "$0")/../samples/porting/rename.sed"; }
names() { grep -v -e '^#.*include' -e '^//' "$header" | grep -oP "$1" | sort -u; }

functions=$(names '\bcusparseLt\w+(?=\()')
diff -u --label declared --label exported <(echo "$functions") \
  <(nm --dynamic --defined-only --format=just-symbols "$preload" | sort)
LC_ALL=C readelf --dynamic "$preload" | grep -F 'soname: [libcusparseLt-preload.so]'

{
  cat <<END
#include "$header"
#include "compat/cusparselt.hpp"
$(rename <<<"#include <cusparseLt.h>")
template <class Enum> constexpr int number(Enum ours) {
  if constexpr (requires { hipsparselt::cusparselt::twins_of(ours); }) return *hipsparselt::cusparselt::to_theirs(ours);
  return ours;
}
END
  for name in $functions; do echo "static_assert(sizeof &$(rename <<<"$name"));"; done
  for name in $(names '\b(cusparse\w+_t|cusparseComputeType|cuda\w+|library\w+)\b'); do
    echo "static_assert(sizeof($(rename <<<"$name")) == sizeof($name));"
  done
  for name in $(names '^\s+\KCUSPARSE(?!LT_VER)\w+'); do
    echo "static_assert(number($(rename <<<"$name")) == int{$name});"
  done
  for name in $(names '^#\s*define \KCUSPARSE\w+'); do
    printf '#ifndef %s\n#error %s has no twin\n#endif\n' "$(rename <<<"$name")" "$name"
  done
} | tee >(echo "$(grep -c -e ^static_assert -e ^#ifndef) names" >&2) | "$@" -std=c++20 -fsyntax-only -xc++ -
