"""A real Chromium that can reach no network."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


def find_program():
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)


@contextmanager
def opened(path, width):
    """Yields the page, and a list of all errors, dialogs and requests that it has caused."""
    trouble = []
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=find_program())
        page = chromium.new_page(viewport={"width": width, "height": 800}, offline=True)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(str(what)))
        page.on("request", lambda asked: asked.url.startswith("http") and trouble.append(asked.url))
        page.goto(path.as_uri())
        yield page, trouble
