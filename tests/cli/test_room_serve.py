import sys

from tests.lab.room_lab import Host, answering
from tests.lab.waiting import until

# `cw`, which prints a line each time that it opens the settings file.
TELLING_CW = """
import sys
from cw_tui.cli.main import main

def tell(event, arguments):
    if event == "open" and str(arguments[0]).endswith("cw.toml"):
        print("opened the settings", flush=True)

sys.addaudithook(tell)
sys.exit(main())
"""


def test_the_listener_reads_the_settings_once(box):
    box.env["SHAREDNET_BASE_URL"] = "http://127.0.0.1:1"  # never the hosted service
    host = Host(box)
    alice = host.guest("alice")
    builder = host.join_with_cw("builder", host.port)
    answering(box, alice)

    listener = box.start(sys.executable, "-c", TELLING_CW, "room", "serve", "--headless")
    alice.say("@builder hello")
    until(builder.acked, explain=listener.output)
    box.cw("room", "stop", expect=0)

    assert listener.wait() == 0
    assert listener.output().count("opened the settings") == 1
