# A layout's cost over two parameters.
load "style.gp"

left = 44 + max(mono_width(y_value_columns, 10), 20) + 10
right = left + min(72 * x_value_count, 580)
top = heading_height + 4
bottom = top + max(min(32 * y_value_count, 480), 130)
width = max(right + 110, 700)
height = bottom + 70 + notes_height
load "canvas.gp"

cell_width = 1.0 * (right - left) / x_value_count
cell_height = 1.0 * (bottom - top) / y_value_count
set margins screen across(left), screen across(right), screen down(bottom), screen down(top)
set xrange [-0.5:x_value_count - 0.5]
set yrange [-0.5:y_value_count - 0.5]
set xtics ()
do for [i = 1:x_value_count:ceil((mono_width(x_value_columns, 10) + 8) / cell_width)] {
    set xtics add (x_value[i] i - 1)
}
set ytics ()
do for [i = 1:y_value_count:ceil(14 / cell_height)] {
    set ytics add (y_value[i] i - 1)
}
set label x_name at screen across(max((left + right) / 2, 16 + mono_width(x_name_columns, 10) / 2)), down(bottom + 34) center
set label y_name at screen across(22), down((top + bottom) / 2) center rotate by 90

eval "set palette defined " . heat_scale
step = max(round_step(max(most_cycles - least_cycles, 0.05 * most_cycles + 1), 5), 1)
scale_start = step * floor(1.0 * least_cycles / step)
scale_end = max(most_cycles, scale_start + step)
set cbrange [scale_start:scale_end]
set cbtics step format figure_format(scale_end, step)
set colorbox vertical user origin screen across(right + 12), down(bottom) size screen across(12), 1.0 * (bottom - top) / height
set label "Shared-memory cycles" at screen across(right + 82), down((top + bottom) / 2) center rotate by 90

eval legend_swatch(left, bottom + 58, clean, "no conflict")
eval swatch(left + 90, bottom + 58, "white", ink) . meaning(left + 90, bottom + 58, "best")
if (n_invalid > 0) {
    eval legend_mark(left + 146, bottom + 58, 2, 0.8, faint_ink, "not a valid layout")
}

half_width = 0.5 - min(0.5 / cell_width, 0.03)
half_height = 0.5 - min(0.5 / cell_height, 0.03)
numbered = cell_width >= 40 && cell_height >= 14
figure(x) = x < 1e4 ? sprintf("%.0f", x) : gprintf("%.1s%c", x)
plot data index "points" using ($6 == 0 ? $1 : NaN):2:(half_width):(half_height) with boxxyerror fillcolor rgb clean, \
     data index "points" using ($6 > 0 ? $1 : NaN):2:(half_width):(half_height):5 with boxxyerror fillcolor palette, \
     data index "points" using (numbered ? $1 : NaN):2:(figure($5)):($6 > 0 && $5 > 0.4 * scale_start + 0.6 * scale_end ? 0xffffff : 0) \
         with labels font sans(9) textcolor rgb variable, \
     data index "invalid" using 1:2 with points pointtype 2 \
         pointsize min(0.8, min(cell_width, cell_height) / 14) * point_scale linecolor rgb faint_ink, \
     data index "best" using 1:2:(0.5):(0.5) with boxxyerror fillstyle empty linewidth 2 linecolor rgb ink
