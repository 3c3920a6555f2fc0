"""Loaded by each Python that a verify command starts. Even Python 2 has to get through this file."""

import os
import sys

_is_wanted = os.environ.get("CW_RESULTS") or os.environ.get("CW_RESULTS_FOR_XDIST")
_is_supported = sys.version_info >= (3, 8)
_probe = None
if _is_wanted and _is_supported:
    _probe = __import__("cw_probe.import_hooks").import_hooks

sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]

# The next module of this name still has to run.
_this_module = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError:
    sys.modules[__name__] = _this_module
finally:
    if _probe:
        _probe.install()
