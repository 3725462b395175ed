#!/bin/sh
# make-man-page.sh BANKSIM TEMPLATE: fills in the template from the program's --help, so that the two agree.
set -eu
banksim=$1
template=$2
export LC_ALL=C

escaped_help() {
    "$banksim" "$1" --help | sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/'/\\\\(aq/g" -e 's/\[OPTION[^]]*\]/[OPTION...]/'
}

# Turns "  -D, --define=NAME   Set a macro" into a tagged paragraph.
as_option='s/^  \(\\-[^ ]*\( [^ ][^ ]*\)*\)  *\(.*\)/.TP\n\\fB\1\\fR\n\\\&\3/'

source_options() {
    escaped_help predict | sed -n '/^Source options:/,/^$/ { /^  /p }' | sed -e "$as_option"
}

commands() {
    for command in $("$banksim" --help | sed -n '/^Commands:/,/^$/ s/^  \([a-z]*\) .*/\1/p'); do
        escaped_help "$command" | sed -e '/^Source options:/,/^$/d' -e '/^Usage:/d' -e '/^Application Options:/d' \
            -e '/^  \\-h, /d' -e '/^$/d' -e '2s/^  /.SS /' -e "$as_option" -e 's/^Examples:/.PP\n.EX/'
        echo .EE
    done
}

while IFS= read -r line; do
    case $line in
    @COMMANDS@) commands ;;
    @SOURCE_OPTIONS@) source_options ;;
    @TITLE@) echo ".TH BANKSIM 1 \"\" \"$("$banksim" --version)\"" ;;
    *) printf '%s\n' "$line" ;;
    esac
done <"$template"
