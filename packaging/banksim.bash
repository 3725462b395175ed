# Bash completion for banksim. Commands and flags are read from its --help, so that they never fall behind.

_banksim_words() {
    local program=$1 command=$2 previous=$3 current=$4

    if ((COMP_CWORD == 1)); then
        "$program" --help | sed -n '/^Commands:/,/^$/ s/^  \([a-z]*\) .*/\1/p'
        echo --help --version
    elif [[ $current == -* ]]; then
        "$program" "$command" --help | sed -n 's/^  \(\(-[[:alpha:]]\), \)\{0,1\}\(--[a-z0-9-]*\).*/\2 \3/p'
    elif [[ $previous == --arch || $previous == --gpu ]]; then
        # The refusal of an unknown name lists the known ones.
        "$program" predict "$previous" '?' 2>&1 | sed 's/.* are //' | grep -oE '[a-z][a-z0-9_-]*[0-9][a-z0-9_-]*'
    elif [[ $previous == --* ]]; then
        "$program" "$command" --help | sed -n "s/^  $previous=\([a-z-]*|[a-z|-]*\) .*/\1/p" | tr '|' ' '
    fi
}

_banksim() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} word

    COMPREPLY=()
    for word in "${COMP_WORDS[@]:0:COMP_CWORD}"; do
        [[ $word != -- ]] || return 0
    done
    # Bash makes three words of --flag=value.
    if [[ $current == = ]]; then
        current=
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    mapfile -t COMPREPLY < <(compgen -W "$(_banksim_words "${1/#\~/$HOME}" "${COMP_WORDS[1]}" "$previous" "$current" 2>/dev/null)" \
        -- "$current")
}

complete -o default -F _banksim banksim
