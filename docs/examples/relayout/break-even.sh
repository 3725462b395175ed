#!/bin/bash
# break-even.sh SOURCE MEASUREMENTS: sets the predicted cycles of a round beside the H100's, and finds the reads per
# move at which moving pays.
set -euo pipefail
cubin=$(mktemp --suffix=.cubin)
trap 'rm "$cubin"' EXIT
# pip's nvcc is not on PATH, but banksim finds it.
nvcc=$(banksim doctor | sed -n 's/^nvcc  *found  *//p')
"${nvcc:-nvcc}" -cubin -arch=sm_90 "$1" -o "$cubin"

microseconds() {
    banksim predict "$cubin" --kernel "$1" --grid 528 --block 256 --gpu h100 --json \
        --args "{_,_,random(char[16384],-128..127),$2,$3}" | awk '/"time_us"/ { print $NF + 0 }'
}

# As in the measurements, a short run is taken from a long one.
while read -r way kernel counts; do
    for reads in $counts; do
        echo "$way $reads $(microseconds "$kernel" 40 "$reads") $(microseconds "$kernel" 8 "$reads")"
    done
done <<'WAYS' |
stay_swizzled stay_ldmatrix<true> 1 2 4
stay_16_bytes stay_vectors<4u> 1 4
move_16_bytes move_registers<uint4> 1 2 4
move_cp_async_ca move_cp_async<true> 1 2 4
move_cp_async_cg move_cp_async<false> 1 2 4
ordered beside_stream<false,0u> 4
ordered_beside_ca beside_stream<true,16384u> 4
ordered_beside_cg beside_stream<false,16384u> 4
WAYS
    awk '
    FILENAME != "-" { for (reads = 1; reads <= 4; reads++) measured[$1, reads] = $(reads + 2); next }
    # An SM runs four blocks of 32 more rounds, at 1,980 cycles a microsecond.
    { if (!($1 in seen)) ways[n++] = $1; seen[$1]; predicted[$1, $2] = ($3 - $4) * 1980 / 4 / 32 }

    # Where the straight lines through one and two reads cross.
    function crossing(cycles, way,    behind) {
        behind = cycles[way, 1] - cycles["stay_swizzled", 1]
        return 1 + behind / (behind - cycles[way, 2] + cycles["stay_swizzled", 2])
    }
    function both(way, reads) {
        return (way, reads) in predicted ? sprintf("%.0f / %.0f", predicted[way, reads], measured[way, reads]) : ""
    }
    END {
        printf "%-20s %12s %12s %12s %14s\n", "predicted / measured", "1 read", "2 reads", "4 reads", "pays from"
        for (i = 0; i < n; i++) {
            printf "%-20s %12s %12s %12s", ways[i], both(ways[i], 1), both(ways[i], 2), both(ways[i], 4)
            if (ways[i] ~ /^move/)
                printf "    %.2f / %.2f", crossing(predicted, ways[i]), crossing(measured, ways[i])
            print ""
        }
    }' "$2" -
