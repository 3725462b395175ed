#!/bin/bash
# cycles.sh SOURCE MEASUREMENTS: sets the predicted cycles of a round beside the H100's.
set -euo pipefail
cubin=$(mktemp --suffix=.cubin)
trap 'rm "$cubin"' EXIT
# pip's nvcc is not on PATH, but banksim finds it.
nvcc=$(banksim doctor | sed -n 's/^nvcc  *found  *//p')
"${nvcc:-nvcc}" -cubin -arch=sm_90 "$1" -o "$cubin"

# A launch has 8,192 rounds, and a microsecond 1,980 cycles.
predict() {
    banksim predict "$cubin" --kernel "$1" --block 32 --args "_,$2,8192" --gpu h100 --json |
        awk '/"time_us"/ { printf "%.0f", $NF * 1980 / 8192 }'
}

echo "predicted / measured"
while read -r kernel alone _ _ conflicted; do
    case $kernel in
    shared_load_8 | shared_load_24)
        printf '%-20s %4s / %3.0f, and with 32 wavefronts %3s / %3.0f\n' "$kernel" "$(predict "$kernel" 1)" "$alone" \
            "$(predict "$kernel" 32)" "$conflicted"
        ;;
    work_* | load_* | stage_*) printf '%-20s %4s / %3.0f\n' "$kernel" "$(predict "$kernel" _)" "$alone" ;;
    esac
done <"$2"
