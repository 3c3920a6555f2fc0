"""What cw knows about each language's test runners and linters.

To add a test runner, extend the entry of its language. A new language gets a module here and a place in `registry`.
`entry` explains the fields.
"""

# isort: split
from cw_tui.core.checks.ecosystems.cargo import CARGO
from cw_tui.core.checks.ecosystems.node import NODE
from cw_tui.core.checks.ecosystems.python import FIXTURES, PYTHON
from cw_tui.core.checks.ecosystems.registry import ECOSYSTEMS, SETUP, TESTS, every, language_of
from cw_tui.core.checks.file_names import DATA

__all__ = ["CARGO", "DATA", "ECOSYSTEMS", "FIXTURES", "NODE", "PYTHON", "SETUP", "TESTS", "every", "language_of"]
