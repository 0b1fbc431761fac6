#!/usr/bin/env bash
# No program or library under a directory has a RUNPATH entry that depends on the current directory.
# Usage: runpaths.sh <directory>...
set -euo pipefail
status=0
while IFS= read -r -d '' file; do
  runpath=$(LC_ALL=C readelf --dynamic "$file" 2>/dev/null | sed -nE 's/.*\(R(UN)?PATH\).*\[(.+)\]$/\2/p') || continue
  if [[ -n $runpath ]] && tr : '\n' <<<"$runpath" | grep -vE '^(/|[$]ORIGIN)' >/dev/null; then
    echo "$file has an empty or relative entry in its RUNPATH: $runpath"
    status=1
  fi
done < <(find "$@" -type f \( -executable -o -name '*.so*' \) -print0)
exit "$status"
