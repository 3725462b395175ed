# ---- The canvas, of `width` by `height`, with its headings and notes.
width = ceil(max(width, 32 + max(7.7 * heading_columns, max(6 * subheading_columns, 4.8 * note_columns))))
height = ceil(height)
if (picture_format eq "png") {
    set terminal pngcairo noenhanced size 2 * width, 2 * height font sans(10) fontscale 1.5 linewidth 2
    point_scale = 1.6
}
if (picture_format eq "svg") {
    set terminal svg noenhanced size width, height font sans(10) background "white"
    point_scale = 1.0
}
if (picture_format eq "pdf") {
    set terminal pdfcairo noenhanced size width / 96.0, height / 96.0 font sans(10) fontscale 0.5625 linewidth 0.75
    point_scale = 0.6
}
set output picture

# From pixels, counted from the top left corner, to screen coordinates.
across(x) = 1.0 * x / width
down(y) = 1 - 1.0 * y / height

fitting(size, columns, aspect) = min(size, (width - 32) / (aspect * max(columns, 1)))
set label heading at screen across(16), down(20) font bold(fitting(14, heading_columns, 0.7)) textcolor rgb ink
set label subheading at screen across(16), down(41) font sans(fitting(11, subheading_columns, 0.6)) textcolor rgb ink
do for [i = 1:note_count] {
    set label note[i] at screen across(16), down(height - notes_height + 14 * i - 7) \
        font sans(fitting(9, note_columns, 0.56)) textcolor rgb faint_ink
}

# Commands that draw one entry of a legend, whose middle is at height y.
swatch(x, y, colour, edge) = sprintf("set object rectangle from screen %f, %f to screen %f, %f noclip fillcolor rgb '%s' \
    fillstyle solid border rgb '%s' linewidth 0.8; ", across(x), down(y - 6), across(x + 12), down(y + 6), colour, edge)
mark(x, y, shape, size, colour) = sprintf("set label '' at screen %f, %f point pointtype %d pointsize %f linewidth 1.4 \
    linecolor rgb '%s'; ", across(x + 6), down(y), shape, size * point_scale, colour)
meaning(x, y, text) = sprintf("set label '%s' at screen %f, %f font tick_font", text, across(x + 17), down(y))
legend_swatch(x, y, colour, text) = swatch(x, y, colour, colour eq "white" ? rule : colour) . meaning(x, y, text)
legend_mark(x, y, shape, size, colour, text) = mark(x, y, shape, size, colour) . meaning(x, y, text)

set border linewidth 0.6 linecolor rgb faint_ink front
set tics out nomirror scale 0.4 font tick_font textcolor rgb ink
set style fill solid 1 noborder
unset key
# ----
