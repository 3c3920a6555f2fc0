import asyncio

import pytest

from cw_tui.config.loading import from_raw
from cw_tui.config.secrets import Secrets
from cw_tui.engine.verify.runner import CheckRunner


@pytest.fixture
def check(box):
    """Writes the files, and runs the command as cw runs a verify command."""
    box.env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "npm_config_update_notifier": "false"}
    box.env["PYTHONDONTWRITEBYTECODE"] = "1"

    def run(command, files=(), *, known=(), junit=(), env=(), cwd=None, **options):
        for name, text in dict(files).items():
            box.write(name, text, executable=text.startswith("#!"))
        secrets = Secrets(box.project, from_raw({}, "the defaults"))
        runner = CheckRunner(200, dict(env), secrets, known_failures=known, junit=junit)
        return asyncio.run(runner.run(command, cwd or box.project, **options))

    return run
