function _cw
    set -l at cw
    set -l flag
    for word in (commandline -opc)[2..-1]
        if set -q flag[1]
            set flag
        else if string match -q -- '-*' $word
            _cw_values "$at $word" | string length -q; and set flag $word
        else if _cw_flags "$at $word" | string length -q
            set at "$at $word"
        end
    end
    set -l current (commandline -ct)
    set -l lead ''
    if not set -q flag[1]; and string match -q -- '--*=*' $current
        set flag (string split -m1 = -- $current)[1]
        set lead "$flag="
        set current (string split -m1 = -- $current)[2]
    end
    set -l offer
    if set -q flag[1]
        set offer (_cw_values "$at $flag")
    else if string match -q -- '-*' $current
        set offer (_cw_flags $at)
    else
        set offer (_cw_words $at)
    end
    switch "$offer[1]"
        case :free
            return
        case :files
            set offer (__fish_complete_path $current)
        case :folders
            set offer (__fish_complete_directories $current '')
    end
    string join \n -- $lead$offer
end
complete -c cw -f -a '(_cw)'
