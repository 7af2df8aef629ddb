#!/bin/sh
# Usage: identify.sh COMPILER...
# Prints a checksum that changes when one of these commands would compile differently. Each is one argument.
describe() {
    path=$(command -v "$1") || return 0
    echo "$* $path"
    cksum <"$path"
    "$@" --version
    # An MPI wrapper tells which compiler and libraries it stands for, and Open MPI's its own version too.
    for question in -show --showme:version; do
        answer=$("$@" $question) && echo "$answer"
    done
}

{
    # shellcheck disable=SC2086 # A compiler is a list of words.
    for compiler; do describe $compiler; done
    # Search paths, and what steers Cray's wrappers.
    env | grep -E '^(CPATH|C_INCLUDE_PATH|LIBRARY_PATH|PE_ENV|CRAY_[A-Z_]*(VERSION|TARGET))=' | LC_ALL=C sort
} 2>/dev/null </dev/null | cksum | cut -d' ' -f1
