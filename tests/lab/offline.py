"""Runs a command with loopback as its only network, where the system allows that: offline.py COMMAND..."""

import fcntl
import os
import socket
import struct
import subprocess
import sys

SIOCSIFFLAGS = 0x8914
UP_AND_RUNNING = 0x41


def works(prefix):
    try:
        return subprocess.run([*prefix, "true"], capture_output=True).returncode == 0
    except OSError:
        return False


if sys.argv[1] == "--inside":
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH14x", b"lo", UP_AND_RUNNING))
    os.execvp(sys.argv[2], sys.argv[2:])
for prefix in (["unshare", "-n"], ["unshare", "-rn"]):
    if works(prefix):
        os.execvp("unshare", [*prefix, sys.executable, __file__, "--inside", *sys.argv[1:]])
print("No network namespace is allowed here; the agents still get only dummy keys and a loopback URL.", file=sys.stderr)
os.execvp(sys.argv[1], sys.argv[1:])
