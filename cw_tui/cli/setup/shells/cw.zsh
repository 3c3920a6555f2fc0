_cw() {
    local at=cw flag= word
    local -a offer
    for word in ${words[2,CURRENT-1]}; do
        if [[ -n $flag ]]; then flag=
        elif [[ $word == -* ]]; then [[ -n $(_cw_values "$at $word") ]] && flag=$word
        elif [[ -n $(_cw_flags "$at $word") ]]; then at="$at $word"
        fi
    done
    if [[ -z $flag && $PREFIX == --*=* ]]; then flag=${PREFIX%%=*}; compset -P 1 '*='; fi
    if [[ -n $flag ]]; then offer=(${(f)"$(_cw_values "$at $flag")"})
    elif [[ $PREFIX == -* ]]; then offer=(${(f)"$(_cw_flags "$at")"})
    else offer=(${(f)"$(_cw_words "$at")"})
    fi
    case $offer[1] in
        :free | '') return 1 ;;
        :files) _files ;;
        :folders) _files -/ ;;
        *) _describe cw offer ;;
    esac
}
if [[ $funcstack[1] == _cw ]]; then _cw "$@"; else compdef _cw cw; fi
