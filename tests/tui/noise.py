"""An agent that streams progress bars, colours, and escape codes that would act on a terminal."""

import itertools
import time

HOSTILE = "\x1b]0;hijacked\x07\x1b]52;c;aGk=\x07\x1b[2J\x1b[H\x1b[?1049l\x07\x1bP$qm\x1b\\\x9b2J"

for step in itertools.count():
    print(f"\r\x1b[K\x1b[35;45mbuilding {step % 10}0%\x1b[0m", end="")
    if step % 10 == 9:
        print(f"\r{HOSTILE}[bold red]step {step // 10}[/] 编译完成 🚀", flush=True)
    time.sleep(0.02)
