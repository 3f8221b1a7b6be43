"""The machine's own Chromium under Playwright, so that no test downloads a browser."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

import pytest
from playwright.sync_api import Page, sync_playwright

# Pages under test are files or on loopback. No other name resolves, so none of them can call out.
_LOOPBACK_ONLY = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@contextmanager
def chromium_page(width: int = 1600, height: int = 1000) -> Iterator[Page]:
    """A page in a new headless browser: $CHROMIUM, or else the one on PATH."""
    names = [os.environ["CHROMIUM"]] if os.environ.get("CHROMIUM") else ["chromium", "chromium-browser"]
    executable = next(filter(None, map(shutil.which, names)), None)
    if executable is None:
        pytest.fail(f"Found no {names[0]}. Install Chromium, or set CHROMIUM to its path.", pytrace=False)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=_LOOPBACK_ONLY)
        try:
            yield browser.new_page(viewport={"width": width, "height": height})
        finally:
            browser.close()
