#!/bin/sh
# Measures each layout of this folder, before and after its fix, on this machine's GPU.
# Usage: measure.sh BANKSIM OUTPUT.trace
set -eu
banksim=$1
folder=$(dirname "$0")

for layout in "$folder"/*.layout; do
    name=$(basename "$layout" .layout)
    "$banksim" trace - -o - <"$layout" | sed "s/^kernel [^ ]*/kernel $name-before/"
    "$banksim" fix - -o - <"$layout" | "$banksim" trace - -o - | sed "s/^kernel [^ ]*/kernel $name-after/"
done | "$banksim" validate - --max-requests 20000 -o "$2"
