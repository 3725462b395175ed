# A layout's cost against one parameter.
load "style.gp"

left = 78
right = 736
top = heading_height + 24
bottom = top + 300
width = 760
height = bottom + 48 + notes_height
load "canvas.gp"

# Values lie evenly along the axis, in the order given, and only as many are named as fit.
spacing = 1.0 * (right - left) / x_value_count
set margins screen across(left), screen across(right), screen down(bottom), screen down(top)
set xrange [-0.5:x_value_count - 0.5]
set yrange [0:1.1 * max(most_cycles, 1)]
set xtics ()
do for [i = 1:x_value_count:ceil((mono_width(x_value_columns, 10) + 8) / spacing)] {
    set xtics add (x_value[i] i - 1)
}
step = max(round_step(max(most_cycles, 1), 6), 1)
set ytics 0, step format figure_format(most_cycles, step)
set border 3
set grid ytics linetype 1 linewidth 0.5 linecolor rgb rule
set label x_name at screen across((left + right) / 2), down(bottom + 36) center
set label "Shared-memory cycles" at screen across(22), down((top + bottom) / 2) center rotate by 90

eval legend_swatch(left, top - 14, blue, "no conflict")
eval legend_swatch(left + 90, top - 14, "#fe9929", "has conflicts")
eval legend_mark(left + 190, top - 14, 11, 1, ink, "best")
if (n_invalid > 0) {
    eval legend_mark(left + 246, top - 14, 2, 0.8, faint_ink, "not a valid layout")
}

bar = min(0.4, 24 / spacing)
plot data index "points" using ($6 > 0 ? $1 : NaN):5:($1 - bar):($1 + bar):(0):5 with boxxyerror fillcolor rgb "#fe9929", \
     data index "points" using ($6 == 0 ? $1 : NaN):5:($1 - bar):($1 + bar):(0):5 with boxxyerror fillcolor rgb blue, \
     data index "invalid" using 1:(0.03 * most_cycles) with points pointtype 2 pointsize 0.8 * point_scale linecolor rgb faint_ink, \
     data index "best" using 1:($5 + 0.035 * most_cycles) with points pointtype 11 pointsize point_scale linecolor rgb ink
