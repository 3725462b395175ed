# A row for each warp of one SM, coloured by what it waits for. A second panel shows the same without conflicts.
load "style.gp"

left = 64
right = left + 800
panel_height = max(n_warps * (n_warps <= 16 ? 10 : n_warps <= 32 ? 6 : 4), 40)
top(panel) = heading_height + 22 + (panel - 1) * (panel_height + 56)
bottom = top(caption_count) + panel_height
width = right + 32
height = bottom + 78 + notes_height
load "canvas.gp"

# In the order of WarpState.
name(i) = word('"issues or computes" "waits for shared memory" "for global memory" "for tensor cores" "at a barrier"', i)
colour(i) = word("#1b3a57 " . vermilion . " #8ecdf0 #009e73 #dddddd", i)
do for [i = 1:5] {
    eval legend_swatch(left + word("0 140 310 446 570", i), bottom + 62, colour(i), name(i))
}
set label "Cycles since the first block started" at screen across((left + right) / 2), down(bottom + 36) center
do for [panel = 1:caption_count] {
    set label caption[panel] at screen across(left), down(top(panel) - 12) font bold(10)
    set label "Warp" at screen across(20), down(top(panel) + panel_height / 2) center rotate by 90
}

set multiplot
set xrange [first_cycle:end_cycle]
set yrange [n_warps:0]
set xtics round_step(end_cycle - first_cycle, 10) format "%.0f"
set ytics 0, warps_per_block * ceil(16.0 * n_warps / panel_height / warps_per_block), n_warps - 0.5
set border 3
do for [panel = 1:caption_count] {
    set margins screen across(left), screen across(right), screen down(top(panel) + panel_height), screen down(top(panel))
    plot for [i = 1:5] data index "spans" using 3:($1 == panel && $5 == i - 1 ? $2 : NaN):3:4:($2 + 0.08):($2 + 0.92) \
        with boxxyerror fillcolor rgb colour(i)
    unset label
    unset object
}
unset multiplot
