"""The address that `notify.replies` names."""

import base64
import os

import pytest

from adapters.errors import UsageProblem
from cw_tui.config.loading import from_raw
from cw_tui.config.notify import NotifySettings
from cw_tui.config.replies import reply_topic, require_reply_topic
from cw_tui.config.secrets import Secrets

NAME = "k3Vq8zLw0pXy5tRb9mNc"
TOKEN = "tk_7hq2zx9wm4kd8vb3nr6yp1sf5tgcj"
AUTH = base64.urlsafe_b64encode(f"Bearer {TOKEN}".encode()).decode().rstrip("=")


@pytest.mark.parametrize(
    ("address", "url", "authorization"),
    [
        (f"https://example.org/{NAME}", f"https://example.org/{NAME}", ""),
        (f" example.org/{NAME}/\r\n", f"https://example.org/{NAME}", ""),
        (f"ntfys://example.org/{NAME}", f"https://example.org/{NAME}", ""),
        (f"HTTP://[::1]:8080/ntfy/{NAME}", f"http://[::1]:8080/ntfy/{NAME}", ""),
        (f"https://:{TOKEN}@example.org/cw", "https://example.org/cw", f"Bearer {TOKEN}"),
        (f"ntfy://{TOKEN}@example.org/cw", "http://example.org/cw", f"Bearer {TOKEN}"),
        (f"https://example.org/cw?auth={AUTH}", "https://example.org/cw", f"Bearer {TOKEN}"),
        ("https://me:p%40ss@example.org/cw", "https://example.org/cw", "Basic bWU6cEBzcw=="),
    ],
)
def test_the_ways_to_write_it(address, url, authorization):
    os.environ["CW_NTFY"] = address
    topic = reply_topic("${CW_NTFY}")
    assert (topic.url, topic.authorization) == (url, authorization)


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("", "which is not set"),
        (f"https://example.org/{NAME[:19]}", "under 20 characters"),
        (f"https://:@example.org/{NAME[:19]}", "under 20 characters"),
        (f"https://example.org/a-folder-that-is-long/{NAME[:8]}", "under 20 characters"),
        (NAME, "not the address"),
        (f"ftp://example.org/{NAME}", "not the address"),
        (f"https://example.org:port/{NAME}", "not the address"),
        (f"https://example.org/{NAME},other", "not the address"),
        (f"https://example.org/{NAME}?since=all", "not the address"),
        (f"https://example.org/{NAME}?auth=é", "not the address"),
        (f"https://:a%0Ab@example.org/{NAME}", "not the address"),
    ],
)
def test_a_refusal_names_the_cause_and_never_the_address(address, cause):
    os.environ["CW_NTFY"] = address
    with pytest.raises(UsageProblem, match=cause) as refusal:
        reply_topic("$CW_NTFY")
    assert NAME[:8] not in str(refusal.value)


def test_it_may_not_stand_where_an_agent_reads(tmp_path):
    os.environ["CW_NTFY"] = address = f"https://example.org/{NAME}"
    (tmp_path / ".env").write_text(f"export CW_NTFY={address}\n")

    with pytest.raises(UsageProblem, match="an agent could read"):
        require_reply_topic(tmp_path, NotifySettings(replies="$CW_NTFY"))
    with pytest.raises(UsageProblem, match="should name a variable") as refusal:
        from_raw({"notify": {"replies": address}}, "cw.toml")
    assert NAME not in str(refusal.value)


def test_the_topic_and_the_token_are_masked_also_on_their_own(tmp_path):
    os.environ["CW_NTFY"] = f"https://:{TOKEN}@example.org/{NAME}"
    mask = Secrets(tmp_path, from_raw({"notify": {"replies": "$CW_NTFY"}}, "cw.toml"))

    masked = mask(f"topic {NAME} and {TOKEN} here")

    assert masked.startswith("topic [") and NAME[4:12] not in masked and TOKEN[4:12] not in masked
