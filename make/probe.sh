#!/bin/sh
# Usage: probe.sh FOLDER NAME FLAGS...
# Prints the first FLAGS with which probes/NAME.f90 compiles and links, then "found". Prints nothing if none does.
# Only success is remembered, so a library is noticed as soon as it is installed.
folder=$1 name=$2
shift 2
source=$(cd "$(dirname "$0")" && pwd)/probes/$name.f90
mkdir -p "$folder" && cd "$folder" || exit 0
memo=$name.$(printf '%s\n' "$FC" "$(command -v "${FC%% *}")" "$@" | cksum | cut -d' ' -f1)
[ -s "$memo" ] && exec cat "$memo"
for flags in "$@"; do
    # shellcheck disable=SC2086 # FC and the flags are lists of words.
    if $FC "$source" $flags -o "$name.$$" >"$name.log" 2>&1; then
        rm -f "$name.$$"
        printf '%s found\n' "$flags" | tee "$memo"
        break
    fi
done
exit 0
