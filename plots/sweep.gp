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
set ytics 0, max(round_step(max(most_cycles, 1), 6), 1) format figure_format(most_cycles)
set border 3
set grid ytics linetype 1 linewidth 0.5 linecolor rgb rule
set label x_name at screen across((left + right) / 2), down(bottom + 36) center
set label "Shared-memory cycles" at screen across(22), down((top + bottom) / 2) center rotate by 90

legend = top - 20
do for [i = 1:2] {
    x = left + 112 * (i - 1)
    set object rectangle from screen across(x), down(legend) to screen across(x + 12), down(legend + 12) noclip \
        fillcolor rgb (i == 1 ? blue : "#fe9929") fillstyle solid noborder
    set label (i == 1 ? "without conflicts" : "conflicts") at screen across(x + 17), down(legend + 6) font sans(9)
}
set label "best" at screen across(left + 200), down(legend + 6) font sans(9) offset 1, 0 \
    point pointtype 11 pointsize point_scale linecolor rgb ink
if (n_invalid > 0) {
    set label "not a valid layout" at screen across(left + 256), down(legend + 6) font sans(9) offset 1, 0 \
        point pointtype 2 pointsize 0.8 * point_scale linecolor rgb faint_ink
}

bar = min(0.4, 24 / spacing)
plot data index "points" using 1:5:($1 - bar):($1 + bar):(0):5 with boxxyerror fillcolor rgb "#fe9929", \
     data index "points" using 1:5:($1 - bar):($1 + bar):(0):($5 - $6) with boxxyerror fillcolor rgb blue, \
     data index "invalid" using 1:(0.03 * most_cycles) with points pointtype 2 pointsize 0.8 * point_scale linecolor rgb faint_ink, \
     data index "best" using 1:($5 + 0.035 * most_cycles) with points pointtype 11 pointsize point_scale linecolor rgb ink
