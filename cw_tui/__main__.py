import sys

from cw_tui.cli.main import main

sys.exit(main())
