# Predicted against measured: one panel a figure, with agreement on the diagonal.
load "style.gp"

side = figure_count == 1 ? 440 : 290
top = heading_height + 38
bottom = top + side
panel_x(i) = 74 + (i - 1) * (side + 82)
width = max(panel_x(figure_count) + side + 26, 560)
height = bottom + 70 + notes_height
load "canvas.gp"

verdict(v) = word('"agrees" "estimate, and differs" "mismatch"', v)
colour(v) = word(blue . " #e69f00 " . vermilion . " #b0b0b0", v)
shape(v) = int(word("7 8 2 7", v))
size(v) = v == 1 || v == 4 ? 0.6 : 1.0
order(j) = j == 0 ? 4 : j # the grey points lie at the back
do for [v = 1:3] {
    eval legend_mark(74 + word("0 70 210", v), bottom + 58, shape(v), size(v), colour(v), verdict(v))
}

set grid linetype 1 linewidth 0.5 linecolor rgb "#e6e6e6"
set multiplot
do for [i = 1:figure_count] {
    x = panel_x(i)
    set margins screen across(x), screen across(x + side), screen down(bottom), screen down(top)
    set label caption[i] at screen across(x), down(top - 28) font bold(10.5)
    set label agreement[i] at screen across(x), down(top - 12) font sans(9.5)
    set label "Predicted (" . figure[i] . ")" at screen across(x + side / 2), down(bottom + 35) center
    set label "Measured (" . figure[i] . ")" at screen across(x - 54), down(top + side / 2) center rotate by 90

    # Whole kernels span decades. Their axes are logarithmic, and show 0 at their lower end.
    largest = max(value(sprintf("largest_%d", i)), 1)
    if (largest > 200) {
        lowest = decade(max(value(sprintf("smallest_%d", i)), 0.5))
        step = 10 ** ceil(log10(2.0 * largest / lowest) / 7)
        set xrange [lowest:2.0 * largest]
        set yrange [lowest:2.0 * largest]
        set logscale xy
        set xtics lowest, step format "%.0s%c"
        set ytics lowest, step format "%.0s%c"
        unset mxtics
        unset mytics
    } else {
        lowest = 0
        unset logscale xy
        set xrange [-0.03 * largest:1.05 * largest]
        set yrange [-0.03 * largest:1.05 * largest]
        set xtics 0, max(round_step(largest, 7), 1) format "%g"
        set ytics 0, max(round_step(largest, 7), 1) format "%g"
    }
    plot x linewidth 0.7 linecolor rgb faint_ink, \
         for [j = 0:3] data index table[i] using ($3 == order(j) - 1 ? max($1, lowest) : NaN):(max($2, lowest)) \
             with points pointtype shape(order(j)) pointsize point_scale * size(order(j)) linewidth 1.4 \
             linecolor rgb colour(order(j))
    unset label
}
unset multiplot
