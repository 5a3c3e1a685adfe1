# The options come from --help, so they cannot fall behind.
_refaudit() {
    local current=${COMP_WORDS[COMP_CWORD]} words
    if [[ $COMP_CWORD == 1 ]]; then
        words=$("$1" --help | sed -n 's/^  refaudit \([a-z]*\) .*/\1/p')
    elif [[ $current == -* ]]; then
        words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -o '^  --[a-z-]*')
    elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == --format ]]; then
        words=$("$1" --help | sed -n 's/^formats: //p' | tr -d ,)
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _refaudit refaudit
