# ---- Style. Lengths are in pixels of the SVG; a PNG has twice as many.
sans(size) = sprintf("DejaVu Sans,%.1f", size)
bold(size) = sprintf(picture_format eq "svg" ? "DejaVu Sans Bold,%.1f" : "DejaVu Sans:Bold,%.1f", size)
mono(size) = sprintf("DejaVu Sans Mono,%.1f", size)
mono_width(columns, size) = columns * size * 0.61
tick_font = sans(9)
small_tick_font = sans(8)

# Blue means no conflict, and orange to brown means conflicts: these stay apart under colour blindness.
ink = "#1a1a1a"
faint_ink = "#595959"
rule = "#d0d0d0"
blue = "#0072b2"
clean = "#c6dcee"
vermilion = "#b8420a"
heat_scale = '(0 "#fee391", 1 "#fec44f", 2 "#fe9929", 3 "#ec7014", 4 "#cc4c02", 5 "#993404")'
viridis = '(0 "#440154", 1 "#46327e", 2 "#365c8d", 3 "#277f8e", 4 "#1fa187", 5 "#4ac16d", 6 "#a0da39", 7 "#fde725")'

heading_height = 62
notes_height = 8 + 14 * note_count

min(a, b) = a < b ? a : b
max(a, b) = a > b ? a : b

# A round step (1, 2 or 5 times a power of ten) that cuts `span` into at most `parts`.
decade(x) = 10.0 ** floor(log10(x))
round_up(x) = decade(x) * (x <= decade(x) ? 1 : x <= 2 * decade(x) ? 2 : x <= 5 * decade(x) ? 5 : 10)
round_step(span, parts) = round_up(1.0 * span / parts)

# Tick labels such as "500", "20k" and "1.5M".
prefix(x) = 1e3 ** floor(log10(x) / 3)
figure_format(largest, step) = largest < 1e4 ? "%g" : sprintf("%%.%ds%%c", max(ceil(log10(prefix(largest) / step)), 0))
# ----
