"""The agent that the contract suite expects: it takes one whip as an argument, or one a line at a prompt."""

import os
import re
import readline  # noqa: F401  (line editing, as real prompts have)
import sys
import time


def work(message):
    with open("heard.txt", "a") as heard:
        print(message, file=heard)
    while os.path.exists("hold"):
        time.sleep(0.05)
    print(f"Done with {re.findall(r'cw:([0-9a-f]+)', message)[-1]}.")


if len(sys.argv) > 1:
    work(sys.argv[1])
else:
    while True:
        work(input("agent> "))
