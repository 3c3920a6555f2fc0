"""The choice of engine, and those that run elsewhere. The desktop tests cover RapidOCR."""

import base64
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from adapters.ocr.engines import OcrFailed, ocr_availability, recognise
from adapters.ocr.settings import OcrSettings


@pytest.fixture
def picture(box):
    return box.write("a $picture; of it.png", b"pixels")


@pytest.fixture
def service():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            server.requests.append((self.path, self.headers["authorization"], body))
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(json.dumps(server.reply).encode())

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.requests = []
    server.status = 200
    server.reply = {"choices": [{"message": {"content": "first\n第二"}}]}
    server.vlm = {"base_url": f"http://127.0.0.1:{server.server_port}/v1/", "model": "eyes", "api_key_env": "EYES_KEY"}
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def settings(**table):
    return OcrSettings.model_validate(table)


async def test_a_command_gets_the_picture_and_its_boxes_give_the_reading_order(box, picture):
    pieces = [("below", [0, 40, 50, 20]), ("right", [90, 8, 50, 20]), ("左", [0, 10, 50, 20])]
    picture.write_text("\ufeff" + "".join(json.dumps({"text": text, "box": at}) + "\r\n" for text, at in pieces))

    page = await recognise(picture, settings(provider="command", command=["cat", "{file}"], parse="jsonl"))

    assert page.text == "左 right\nbelow"


@pytest.mark.parametrize(
    ("table", "fault"),
    [
        ({"provider": "none"}, "turned off"),
        ({"provider": "command"}, "no command is set"),
        ({"provider": "command", "command": ["no-such-ocr"]}, "no-such-ocr does not start"),
        ({"provider": "command", "command": ["sh", "-c", "echo no language >&2; exit 1"]}, "no language"),
        ({"provider": "command", "command": ["sh", "-c", "sleep 600"], "timeout": "50ms"}, "no answer in 0.05 s"),
        ({"provider": "command", "command": ["cat"], "parse": "jsonl"}, "no JSON lines.*pixels"),
        ({"provider": "rapidocr", "python": "/no/python"}, "does not start.*ocr.python"),
        ({"provider": "windows"}, "needs Windows"),
        ({"provider": "vlm", "vlm": {"model": "m", "base_url": "http://127.0.0.1:1"}}, "OPENAI_API_KEY is not set"),
    ],
)
async def test_an_engine_that_fails_says_why(picture, table, fault):
    with pytest.raises(OcrFailed, match=fault):
        await recognise(picture, settings(**table))


async def test_auto_falls_back_to_the_model_only_when_the_others_have_failed(box, picture, service):
    box.env["EYES_KEY"] = "dummy"
    table = {"python": "/no/python", "vlm": service.vlm}

    assert (await recognise(picture, settings(command=["cat"], **table))).text == "pixels"
    assert service.requests == []
    assert (await recognise(picture, settings(command=["false"], **table))).text == "first\n第二"

    [(path, key, body)] = service.requests
    assert (path, key, body["model"]) == ("/v1/chat/completions", "Bearer dummy", "eyes")
    assert body["messages"][0]["content"][1]["image_url"]["url"].endswith(base64.b64encode(b"pixels").decode())
    service.status = 401
    service.reply = {"error": "bad key"}
    with pytest.raises(OcrFailed, match=r"rapidocr.*answered 401.*bad key"):
        await recognise(picture, settings(**table))


async def test_the_windows_engine_gets_picture_and_language_as_arguments(box, picture):
    script = f"#!{sys.executable}\nimport json, sys\nfor word in sys.argv[-4:]: print(json.dumps({{'text': word}}))"
    box.write(box.bin / "powershell.exe", script, executable=True)

    page = await recognise(picture, settings(provider="windows", windows_lang="zh-Hans"))

    assert page.text.split("\n") == ["-Picture", str(picture), "-Language", "zh-Hans"]


async def test_availability_lists_what_works_and_calls_no_model(box, service):
    box.env["EYES_KEY"] = "dummy"
    bare = box.write("python", f'#!/bin/sh\nexec {sys.executable} -S "$@"\n', executable=True)

    found = await ocr_availability(settings(python=str(bare), command=["cat"], vlm=service.vlm))

    assert (found.usable, found.channels, service.requests) == (True, ("command", "vlm"), [])
    assert "rapidocr and onnxruntime not installed" in found.detail
    assert not (await ocr_availability(settings(provider="none"))).usable
