from contextlib import ExitStack

import pytest

from tests.lab.sandbox import locate
from tests.tui.web.browser import Tab


@pytest.fixture
def start_chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver, ExitStack() as browsers:

        def start(*flags):
            return browsers.enter_context(driver.chromium.launch(executable_path=locate("chromium"), args=flags))

        yield start


@pytest.fixture
def tab(start_chromium):
    context = start_chromium().new_context(
        viewport={"width": 1100, "height": 700}, permissions=["clipboard-read", "clipboard-write"]
    )
    return Tab(context.new_page())
