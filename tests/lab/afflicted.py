"""Starting cw with a fault of the machine that only that process has."""

import sys
import time
from datetime import datetime
from pathlib import Path


def afflicted(box, fault, *words, argument="-"):
    return box.start(sys.executable, Path(__file__).with_name("afflicted_cw.py"), fault, argument, *words)


class Clock:
    def __init__(self, box):
        self.file = box.root / "offset"
        self.move(0)

    def move(self, seconds):
        self.file.with_suffix(".new").write_text(str(seconds))
        self.file.with_suffix(".new").replace(self.file)

    def set(self, moment):
        self.move(datetime.fromisoformat(moment).timestamp() - time.time())
