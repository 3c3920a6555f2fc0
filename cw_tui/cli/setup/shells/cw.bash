_cw() {
    local at=cw flag= word current=${COMP_WORDS[COMP_CWORD]} i
    for ((i = 1; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if [[ $flag ]]; then [[ $word == = ]] || flag=
        elif [[ $word == -* ]]; then [[ $(_cw_values "$at $word") ]] && flag=$word
        elif [[ $(_cw_flags "$at $word") ]]; then at="$at $word"
        fi
    done
    [[ $flag && $current == = ]] && current=
    local offer kind=
    if [[ $flag ]]; then offer=$(_cw_values "$at $flag")
    elif [[ $current == -* ]]; then offer=$(_cw_flags "$at")
    else offer=$(_cw_words "$at")
    fi
    COMPREPLY=()
    case $offer in :free) return ;; :files) kind=-f ;; :folders) kind=-d ;; esac
    [[ $kind ]] && compopt -o filenames 2>/dev/null
    while IFS= read -r word; do COMPREPLY+=("$word"); done < <(
        if [[ $kind ]]; then compgen $kind -- "$current"; else compgen -W "$offer" -- "$current"; fi
    )
}
complete -F _cw cw
