"""Photograph a report's first screen: `python docs/screenshot.py REPORT.html PICTURE.png`. Needs Chromium."""

import os
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

if __name__ == "__main__":
    report, picture = sys.argv[1:]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=os.environ.get("EXTRAP_CHROMIUM") or shutil.which("chromium")
        )
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(Path(report).resolve().as_uri())
        page.wait_for_selector("body[aria-busy=false]")
        page.screenshot(path=picture)
