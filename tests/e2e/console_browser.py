"""Debian's Chromium, driven by Playwright, on the console of a server."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

# These only end a hang.
WAIT_MS = 60_000
expect.set_options(timeout=WAIT_MS)


@contextmanager
def chromium():
    """It resolves no name, so it can reach nothing but the address that it is given."""
    path = shutil.which("chromium")
    assert path, "Chromium is missing: run scripts/test"
    flags = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-gpu",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-proxy-server",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=flags)
        yield browser
        browser.close()


class Console:
    """A tab. `complaints` gathers what the browser logs, what scripts throw, and every alert."""

    def __init__(self, browser, server, **options):
        self.origin = f"http://{server.http}/"
        self.complaints = []
        self.page = browser.new_page(reduced_motion="reduce", **options)
        self.page.set_default_timeout(WAIT_MS)
        self.page.on("console", lambda message: self.complaints.append(message.text))
        self.page.on("pageerror", lambda error: self.complaints.append(error.stack))
        self.page.on("dialog", lambda dialog: self.complaints.append(dialog.message))
        self.page.on("request", self._check_origin)

    def _check_origin(self, request):
        if not request.url.removeprefix("blob:").startswith(self.origin):
            self.complaints.append(f"a request for {request.url}")

    def open(self, route):
        """Go to a page, and wait until it has replaced the one before and has loaded."""
        self.page.evaluate("document.querySelector('h1')?.remove()")
        self.page.goto(f"{self.origin}#/{route}")
        expect(self.page.locator("h1")).to_be_visible()
        self.settle()

    def settle(self):
        waiting = ".loading, [aria-busy], .chart > svg:empty"
        expect(self.page.locator(waiting)).to_have_count(0)

    def panel(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def button(self, label):
        return self.page.get_by_role("button", name=label, exact=True)

    def stat(self, label):
        return self.page.locator(f'.stats > div:has(dt:text-is("{label}")) .value')

    def table(self, label):
        return self.page.get_by_role("table", name=label, exact=True)

    def rows(self, label):
        """A table's cells, as text."""
        expect(self.table(label)).to_be_visible()
        cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
        return self.table(label).locator("tbody tr").evaluate_all(cells)

    def read_chart(self, title, *keys):
        """What a chart says after these keys."""
        self.panel(title).locator(".chart").focus()
        for key in keys:
            self.page.keyboard.press(key)
        return self.panel(title).locator(".tooltip")

    def forgive(self, text):
        """Chromium logs each failed request, also one that the test has asked for."""
        assert any(text in each for each in self.complaints)
        self.complaints[:] = [each for each in self.complaints if text not in each]
