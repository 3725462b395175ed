#!/bin/bash
# Sets banksim's cycles per tile beside the H100's, and finds the reads per move at which moving pays.
set -euo pipefail
cd "$(dirname "$0")"

for layout in stay move stream; do
    banksim predict $layout.layout --csv
done | awk -F, '
    # The predicted cycles per tile of the access on this line of a layout.
    FILENAME == "-" { split($2, at, /[.:]/); site[at[1], at[3]] = $8 / (at[1] == "stream" ? 1 : 100); next }
    /^reads/ { for (n = 0; n + 4 <= NF; n++) reads[n] = $(n + 4); next }
    { for (i = 0; i < n; i++) cycles[$1, i] = $(i + 2) }

    # What is left of the longest round once its ordered reads are taken away.
    function beyond_reads(way) { return cycles[way, n - 1] - cycles["ordered", n - 1] }
    function slowdown(way, i) { return 100 * (cycles[way, i] / cycles["ordered", i] - 1) }
    function saving(move, stay, i) { return cycles[stay, i] - cycles[move, i] }
    # Where the measured curves cross, by a straight line between the points on either side.
    function crossing(move, stay,    i, before, after) {
        for (i = 1; i < n - 1 && saving(move, stay, i) < 0; i++)
            ;
        before = saving(move, stay, i - 1)
        after = saving(move, stay, i)
        return reads[i - 1] + (reads[i] - reads[i - 1]) * before / (before - after)
    }
    function show(way, predicted, measured) { printf "  %-18s %9.0f %9.0f\n", way, predicted, measured }

    END {
        split("stay_plain stay_swizzled stay_8_bytes stay_16_bytes ordered", stay, " ")
        split("move_8_bytes move_16_bytes move_cp_async_ca move_cp_async_cg", move, " ")
        read[1] = site["stay", 11]; read[2] = site["stay", 12]; read[3] = site["stay", 18]
        read[4] = site["stay", 20]; read[5] = site["move", 21]
        cost[1] = site["move", 16] + site["move", 17]; cost[2] = site["move", 9] + site["move", 10]
        cost[3] = site["move", 11]; cost[4] = site["move", 12]

        print "Cycles per read      predicted  measured"
        for (s = 1; s <= 5; s++)
            show(stay[s], read[s], cycles[stay[s], n - 1] / reads[n - 1])
        print "Cycles per move"
        for (m = 1; m <= 4; m++)
            show(move[m], cost[m], beyond_reads(move[m]))
        print "Cycles per tile streamed"
        show("ordered_beside_ca", site["stream", 6], beyond_reads("ordered_beside_ca"))
        show("ordered_beside_cg", site["stream", 7], beyond_reads("ordered_beside_cg"))
        print "Slowdown of 4 reads, %"
        show("ordered_beside_ca", 100 * site["stream", 6] / (4 * read[5]), slowdown("ordered_beside_ca", 4))
        show("ordered_beside_cg", 100 * site["stream", 7] / (4 * read[5]), slowdown("ordered_beside_cg", 4))

        printf "\nReads per move at which moving pays, predicted / measured\n  %-18s", "against"
        for (s = 1; s <= 4; s++)
            printf " %14s", stay[s]
        for (m = 1; m <= 4; m++) {
            printf "\n  %-18s", move[m]
            for (s = 1; s <= 4; s++)
                printf "    %4.2f / %4.2f", cost[m] / (read[s] - read[5]), crossing(move[m], stay[s])
        }
        # Not a prediction from addresses alone: it takes the rate of L2 from the stream with no reads.
        printf "\n  %-18s", "  given L2 rate"
        for (s = 1; s <= 4; s++)
            printf "    %4.2f / %4.2f", cycles["ordered_beside_cg", 0] / read[s], crossing(move[4], stay[s])
        print ""
    }' - FS=' ' ../../../traces/examples/relayout.txt
