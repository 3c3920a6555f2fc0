"""Made-up secrets, built from parts so that no scanner takes this folder for a leak."""

import base64
import html
import json
import random
import shlex
import string
from urllib.parse import quote, quote_plus

ALPHANUMERIC = string.ascii_letters + string.digits
# A part of a secret that is this long counts as a leak.
LEAK_LENGTH = 12


class Maker:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def text(self, length, alphabet=ALPHANUMERIC):
        return "".join(self.random.choices(alphabet, k=length))

    def token(self):
        return self.text(self.random.choice([24, 40, 180]))

    def password(self):
        """With a character that must be escaped after every few, so that no long run is left as it is."""
        return "".join(self.text(5) + self.random.choice("&$*_<|+!;% é") for _ in range(5)) + self.text(5)

    def shaped(self):
        """Keys of well-known services, by the service."""
        header = _jwt_part({"alg": "HS256"})
        claims = _jwt_part({"sub": self.text(12), "role": "admin"})
        lines = [self.text(64) for _ in range(6)]
        return {
            "github": "gh" + "p_" + self.text(36),
            "anthropic": "sk-" + "ant-api03-" + self.text(93) + "AA",
            "openai": "sk-" + "proj-" + self.text(74) + "T3Blb" + "kFJ" + self.text(74),
            "deepseek": "sk-" + self.text(32, "0123456789abcdef"),
            "google": "AI" + "za" + self.text(35),
            "stripe": "sk_" + "live_" + self.text(24),
            "slack": "xo" + f"xb-{self.text(12, string.digits)}-{self.text(13, string.digits)}-{self.text(24)}",
            "jwt": f"{header}.{claims}.{self.text(43)}",
            "pem": "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *lines, "-----END " + "PRIVATE KEY-----"]),
        }


def printed_forms(secret):
    return [
        secret,
        json.dumps(secret),
        repr(secret),
        quote(secret, safe=""),
        quote_plus(secret),
        html.escape(secret),
        shlex.quote(secret),
    ]


def traces(secret, text):
    """The parts of the secret that the text leaks, whatever escapes stand between its letters and digits."""
    found = []
    letters = _letters(text)
    for form in {_letters(form) for form in printed_forms(secret)}:
        parts = (form[start : start + LEAK_LENGTH] for start in range(len(form) - LEAK_LENGTH + 1))
        found += [part for part in parts if part in letters]
    return found


def _jwt_part(fields):
    return base64.urlsafe_b64encode(json.dumps(fields).encode()).decode().rstrip("=")


def _letters(text):
    return text.encode("ascii", errors="ignore").translate(None, _NOT_ALPHANUMERIC).decode()


_NOT_ALPHANUMERIC = bytes(code for code in range(128) if not chr(code).isalnum())
