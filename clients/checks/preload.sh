#!/usr/bin/env bash
# Preloading a library changes nothing in a process that never calls it.
# Usage: preload.sh <library>...
set -euo pipefail
export LC_ALL=C OMP_PROC_BIND=true
status=0
expect_equal() { diff -u --label "$1" --label "$1, with $library" <(echo "$2") <(echo "$3") || status=1; }

list_foreign_libraries() {
  LD_PRELOAD=$1 grep -oE '/lib[^/]*$' /proc/self/maps | sed -E 's/^.|[.]so.*//g' | sort -u |
    grep -vxE 'lib(c|m|dl|pthread|rt|hipsparselt|cusparseLt-preload)' || true
}
get_process_state() { LD_PRELOAD=$1 grep -E '^(Cpus_allowed_list|Threads|SigBlk|SigIgn|SigCgt)' /proc/self/status; }

for library; do
  expect_equal libraries "$(list_foreign_libraries '')" "$(list_foreign_libraries "$library")"
  expect_equal state "$(get_process_state '')" "$(get_process_state "$library")"
  # A preloaded library's thread-local storage is taken from the stack of every thread.
  tls_bytes=$(readelf --segments --wide "$library" | awk '$1 == "TLS" { print $6 }')
  if ((${tls_bytes:-0} > 1024)); then
    echo "$library has $((tls_bytes)) bytes of thread-local storage; the limit is 1024"
    status=1
  fi
done
exit "$status"
