"""rapid.py PICTURE|check: prints RapidOCR's lines as JSON. Another Python may run it, so it imports none of cw."""

import importlib.util
import json
import sys
from typing import Any


def main(picture: str) -> None:
    missing = [name for name in ("rapidocr", "onnxruntime") if not importlib.util.find_spec(name)]
    if missing:
        sys.exit(f"{' and '.join(missing)} not installed for {sys.executable}")
    if picture == "check":
        return
    from rapidocr import RapidOCR

    # Text on a screen is upright, and the step that guesses otherwise turns some lines over.
    found: Any = RapidOCR()(picture, use_cls=False)
    if not found.txts:
        return
    for text, corners in zip(found.txts, found.boxes, strict=True):
        left, top = corners.min(axis=0).tolist()
        right, bottom = corners.max(axis=0).tolist()
        print(json.dumps({"text": text, "box": [left, top, right - left, bottom - top]}))


if __name__ == "__main__":
    main(sys.argv[1])
