#!/bin/sh
# Usage: FC=COMPILER TOOLCHAIN=CHECKSUM probe.sh FOLDER TEST NAME FLAGS...
# Prints the first FLAGS with which probes/NAME.f90 passes TEST, then "found". Prints nothing if none does.
# Only success is remembered, so a library is noticed as soon as it is installed. Nothing that is built is run.
# shellcheck disable=SC2086 # FC and the flags are lists of words.
folder=$1 test=$2 name=$3
shift 3
here=$(cd "$(dirname "$0")" && pwd)
probes=$here/probes

links() { $FC "$probes/$name.f90" $1 -o program; }

# Some compilers only warn of a flag that they do not know.
is_understood() {
    links "$1" >complaints 2>&1 || { cat complaints && return 1; }
    [ -s complaints ] || return 0
    links "" >usual 2>&1
    ! grep -vxF -f usual complaints
}

# A flag that ends in a colon is a word of its own.
places_modules() {
    mkdir -p modules && $FC "$probes/$name.f90" $(echo "$1" | tr : ' ')modules -c && ls modules/*.mod
}

# The shared libraries of a program that are an MPI, as opposed to those that use or profile one.
mpis_of() {
    ldd "$1" | awk '$1 ~ /mpi/ && $3 ~ /^\// { print $3 }' | while read -r library; do
        if nm -D --defined-only "$library" | grep -qE ' PMPI_Init(@|$)'; then realpath "$library"; fi
    done
}

# A library for another MPI links well, since it brings that MPI with it, and crashes when it is called.
links_with_our_mpi() {
    links "$1" && $FC "$probes/mpi.f90" $LDFLAGS -o ours || return
    mpis_of ./ours >ours.txt
    other=$(mpis_of ./program | grep -vxF -f ours.txt)
    [ -z "$other" ] || { echo "It belongs to another MPI than that of $FC: it loads $other" && return 1; }
}

mkdir -p "$folder" && cd "$folder" || exit 0
memo=$name.$(printf '%s\n' "$TOOLCHAIN" "${LD_LIBRARY_PATH:-}" "$test" "$@" |
    cat - "$here/probe.sh" "$probes/$name.f90" | cksum | cut -d' ' -f1)
[ -s "$memo" ] && exec cat "$memo"
: >"$name.log"
scratch=$(mktemp -d trial.XXXXXX) || exit 0
for flags; do
    if (cd "$scratch" && echo "Trying: $flags" && $test "$flags") >>"$name.log" 2>&1; then
        printf '%s found\n' "$flags" | tee "$memo"
        break
    fi
done
rm -rf "$scratch"
