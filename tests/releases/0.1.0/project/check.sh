test -f paint && test -f sweep
