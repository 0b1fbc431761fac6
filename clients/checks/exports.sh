#!/usr/bin/env bash
# The library exports exactly what its headers declare, under upstream's soname, and links to nothing of a GPU's.
# Usage: exports.sh <library> <folder of headers>
set -euo pipefail
library=$1 headers=$2

declared=$(cat "$headers"/*.h | tr '\n' ' ' | grep -oP 'HIPSPARSELT_EXPORT [^(;#]*?\K\bhipsparseLt\w+(?=\()' | sort)
exported=$(nm --dynamic --defined-only --format=just-symbols "$library" | sort)
diff -u --label declared --label exported <(echo "$declared") <(echo "$exported")

dynamic=$(LC_ALL=C readelf --dynamic "$library")
grep -F 'soname: [libhipsparselt.so.0]' <<<"$dynamic"
if grep NEEDED <<<"$dynamic" | grep -vE '\[(lib(c|m|dl|pthread)\.so|ld-linux)'; then
  echo "the library must load on a machine that lacks the above"
  exit 1
fi
echo "$(wc -l <<<"$exported") functions are exported"
