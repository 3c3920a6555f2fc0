"""The agent: it writes down each prompt, and repeats it. A real adapter drives somebody else's program."""

import sys
import time
from pathlib import Path


def main() -> None:
    if sys.argv[1] == "--version":
        print("echo 1.0.0")
        return
    prompt = sys.stdin.read()
    with Path(sys.argv[1]).open("a", encoding="utf-8") as notebook:
        print(prompt, file=notebook)
    while Path("hold").exists():  # lets the contract suite restart cw in the middle of a turn
        time.sleep(0.05)
    print(f"You said: {prompt}")


if __name__ == "__main__":
    main()
