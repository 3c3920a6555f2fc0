"""A terminal agent with a plain prompt. It logs each line that it is given, and acts on words in it."""

import os
import readline  # noqa: F401  (line editing, as real prompts have)
import time

while True:
    line = input("agent> ")
    with open("heard.txt", "a") as heard:
        print(line, file=heard)
    if "quit" in line:
        break
    while "slowly" in line and not os.path.exists("finish"):
        time.sleep(0.05)
    if "dangerous" in line:
        with open("approvals.txt", "a") as approvals:
            print("reply:", input("Really do it? (y/n) > "), file=approvals)
    if os.path.exists("work.sh"):
        os.system("sh work.sh")
    print("I did some work.")
