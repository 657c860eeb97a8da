import contextlib
import functools
import os
import shutil

import pytest

from support import SITE


@pytest.fixture(scope="module")  # no longer, since Playwright keeps an event loop running that other tests would meet
def browser():
    from playwright.sync_api import sync_playwright

    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=os.environ.get("LRNN_CHROMIUM", found))


@contextlib.contextmanager
def offline_site(browser):
    """A function that opens a page of the built site from disk. Any outside request or console error is a failure."""
    assert (SITE / "index.html").exists(), "build the site first: python make.py"
    faults = []
    with contextlib.closing(browser.new_context(offline=True)) as context:
        context.on(
            "request", lambda r: r.url.startswith(("file:", "data:", "blob:")) or faults.append(f"requested {r.url}")
        )

        def open_page(name, width=1280):
            page = context.new_page()
            page.set_viewport_size({"width": width, "height": 900})
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.goto((SITE / f"{name}.html").as_uri())
            page.evaluate("window.MathJax?.startup?.promise")
            page.add_style_tag(content="* { scroll-behavior: auto !important }")
            return page

        yield open_page
    assert not faults


@pytest.fixture
def visit(browser):
    """Open a page afresh."""
    with offline_site(browser) as open_page:
        yield open_page


@pytest.fixture(scope="module")
def revisit(browser):
    """Open a page once for a whole file. It is for tests that themselves set every control that they depend on."""
    with offline_site(browser) as open_page:
        yield functools.cache(open_page)
