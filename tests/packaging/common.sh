# shellcheck shell=bash
# What the tests of installing share.

root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export root layout='__shared__ float tile[32][32]; load(tile[lane][0]);'

quietly() {
    "$@" >"$work/log" 2>&1 || { cat "$work/log"; echo "failed: $*"; exit 1; }
}

expect() {
    local text=$1
    shift
    quietly "$@"
    grep -qF -- "$text" "$work/log" || { cat "$work/log"; echo "'$*' did not print '$text'"; exit 1; }
}
