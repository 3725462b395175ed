# Each kernel's measured time, with its prediction and its largest floor as shares of that time.
load "style.gp"

left = max(16 + mono_width(kernel_columns, 10) + 10, 130)
right = left + 440
top = heading_height + 18
bottom = top + 24 * kernel_count
width = max(right + 130, 760)
height = bottom + 78 + notes_height
load "canvas.gp"

set margins screen across(left), screen across(right), screen down(bottom), screen down(top)
set xrange [0:max(100, largest_share) * 1.04]
set yrange [kernel_count + 0.5:0.5]
set xtics round_step(max(100, largest_share), 6)
unset ytics
set border 1
set grid xtics front linetype 1 linewidth 0.5 linecolor rgb "white"
set label "Share of the measured time (%)" at screen across((left + right) / 2), down(bottom + 36) center

set label "Kernel" at screen across(left - 8), down(top - 10) right font bold(10)
set label "Measured (µs)" at screen across(right + 110), down(top - 10) right font bold(10)
do for [i = 1:kernel_count] {
    set label kernel[i] at screen across(left - 8), down(top + 24 * (i - 0.5)) right font mono(10)
    set label measured[i] at screen across(right + 110), down(top + 24 * (i - 0.5)) right font mono(10)
}

name(i) = word('"measured" "predicted" "largest floor"', i)
colour(i) = word("#e0e0e0 " . vermilion . " " . blue, i)
shape(i) = int(word("5 7 8", i))
do for [i = 1:3] {
    eval legend_mark(left + 96 * (i - 1), bottom + 62, shape(i), 1, colour(i), name(i))
}

plot data index "times" using (50):1:(50):(0.36) with boxxyerror fillcolor rgb colour(1), \
     for [i = 2:3] data index "times" using (column(i + 1) > 0 ? 100 * column(i + 1) / $2 : NaN):1 \
         with points pointtype shape(i) pointsize point_scale linewidth 1.4 linecolor rgb colour(i)
