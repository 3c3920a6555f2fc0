"""A terminal agent with a framed input box, which takes the first Enter after a paste as a line break.

With the argument `dialog`, the second Enter is never needed: the first one sends, and a question comes up.
"""

import os
import sys
import tty

tty.setraw(0)
os.write(1, b"\x1b[?2004h")
text = ""
just_pasted = False
asking = False
while True:
    if asking:
        os.write(1, b"\x1b[2J\x1b[HAllow it?\r\n> 1. Yes\r\n  2. No")
    else:
        rows = ("> " + text.replace("\n", "\n  ")).split("\n")
        drawn = "\r\n".join(["─" * 40, *rows, "─" * 40])
        os.write(1, f"\x1b[2J\x1b[H{drawn}\x1b[{len(rows) + 1};{len(rows[-1]) + 1}H".encode())
    keys = os.read(0, 65536).decode()
    if keys != "\r":
        text = text + keys.replace("\x1b[200~", "").replace("\x1b[201~", "").replace("\r", "\n")
        just_pasted = True
    elif just_pasted and "dialog" not in sys.argv:
        text = text + "\n"
        just_pasted = False
    else:
        with open("heard.txt", "a") as heard:
            print("APPROVED" if asking else repr(text.strip()), file=heard)
        text = ""
        asking = "dialog" in sys.argv
