"""An agent that speaks ACP and DSH's JSON-RPC, and misbehaves as its arguments or a whip's first word ask.

It notes every message that it gets in ~/heard.jsonl.
"""

import json
import os
import subprocess
import sys
import time


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, **fields):
    send(method="session/update", params={"sessionId": "s1", "update": {"sessionUpdate": kind, **fields}})


def say(text):
    update("agent_message_chunk", content={"type": "text", "text": text})


def messages():
    for line in sys.stdin:
        with open(os.path.expanduser("~/heard.jsonl"), "a") as heard:
            heard.write(line)
        yield json.loads(line)


def turn(order, request):
    match order:
        case "babble":
            sys.stderr.write("noise" * 1_000_000)
            os.write(
                1, b'Starting...\n\xff\xfe\n[1]\n{"id":[],"result":1}\n{"method":7}\n{"a":' + b"[" * 100_000 + b"\n"
            )
            os.write(1, b"x" * (20 << 20) + b"\n")
            update("invented_later")
            send(method="session/update", params=None)
            say("Let me look. ")
            update("tool_call", toolCallId="t1", title="ls")
            say("All ")
            say("fine.")
            update("usage_update", used=1, size=2, cost={"amount": 1.5, "currency": "USD"})
        case "spend":
            update("usage_update", used=1, size=2, cost={"amount": 2, "currency": "USD"})
        case "ask":
            options = [{"optionId": "forever", "name": "Always", "kind": "allow_always"}]
            call = {"toolCallId": "t2", "title": "rm -r build"}
            send(
                id="p",
                method="session/request_permission",
                params={"sessionId": "s1", "toolCall": call, "options": options},
            )
            say(json.dumps(next(INBOX)["result"]))
        case "die":
            subprocess.Popen(["sleep", "999"], start_new_session=True)
            sys.exit("out of memory")
        case "flood":
            while True:
                os.write(1, b"y\n" * 10_000)
        case "endless":
            while True:
                os.write(1, b"y" * (1 << 20))
        case "chatter":
            while True:
                say("on and on " * 100)
        case "limit":
            status = {"type": "retry", "attempt": 0, "next": (time.time() + 3600) * 1000}
            print(json.dumps({"type": "retry", "status": status}), flush=True)
            while not os.path.exists("reset"):
                time.sleep(0.05)
            say("Back.")
        case "hang":
            say("Thinking")
            time.sleep(999)
        case "deaf":
            time.sleep(999)
        case "logout":
            return send(id=request, error={"code": -32000, "message": "Authentication required"})
        case "mumble":
            return send(id=request, error="just a string")
        case "invent":
            return send(id=request, result={"stopReason": 7})
    return send(id=request, result={"stopReason": "end_turn"})


if "--version" in sys.argv:
    sys.exit(print("0.2.0"))
if "--crash" in sys.argv:
    sys.exit("no such plugin")
INBOX = messages()
for message in INBOX:
    params = message.get("params") or {}
    match message.get("method"):
        case _ if "--silent" in sys.argv:
            pass
        case "initialize":
            able = {"loadSession": "--forgetful" not in sys.argv}
            send(id=message["id"], result={"protocolVersion": 1, "agentCapabilities": able})
        case "session/new":
            send(id=message["id"], result={"sessionId": "s1"})
        case "session/load":
            say("Old history")
            send(id=message["id"], result={})
        case "session/prompt" if "--always=die" in sys.argv:
            turn("die", message["id"])
        case "session/prompt":
            turn(params.get("prompt", params.get("contentBlocks"))[0]["text"].split()[0], message["id"])
        case str() if "id" in message:
            send(id=message["id"], result={})
