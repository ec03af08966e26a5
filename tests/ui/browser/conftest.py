"""The page in Chromium, driven by real mouse, key and touch input. All tests share one browser."""

import shutil
from itertools import chain

import numpy as np
import pytest

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
GLANCE_MS = 170  # the page ignores an answer to what nobody can have seen yet


@pytest.fixture(scope="package")
def context():
    sync_api = pytest.importorskip("playwright.sync_api")
    if CHROMIUM is None:
        pytest.skip("needs Chromium on the PATH")
    sync_api.expect.set_options(timeout=120_000)  # the first use compiles the kernels
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        yield browser.new_context(has_touch=True, permissions=["clipboard-read", "clipboard-write"])


class Tab:
    """One tab. `tab("#id")` asserts about an element, and points are in the open picture's pixels."""

    def __init__(self, page):
        self.page = page

    def __call__(self, selector):
        from playwright.sync_api import expect

        return expect(self.page.locator(selector))

    def place(self):
        self("#photo").to_be_visible()
        return self.page.locator("#photo").bounding_box()

    def on_screen(self, *values):
        place, width = self.place(), self.page.evaluate("document.getElementById('photo').naturalWidth")
        return (np.reshape(values, (-1, 2)) * place["width"] / width + (place["x"], place["y"])).tolist()

    def drag(self, *corners):
        start, end = self.on_screen(*corners)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up()

    def click(self, box):
        self.page.mouse.click(*self.on_screen(np.reshape(box, (-1, 2)).mean(0))[0])

    def touch(self, steps):
        """Each step has the screen positions of all fingers that are down."""
        protocol, fingers = self.page.context.new_cdp_session(self.page), 0
        for step in chain(steps, [[]]):
            kind = "touchStart" if len(step) > fingers else "touchMove" if step else "touchEnd"
            points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(step)]
            protocol.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
            fingers = len(step)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def answer(self, key):
        self.page.wait_for_timeout(GLANCE_MS)
        self.press(key)

    def open(self, name):
        self.page.get_by_title(name, exact=True).click()
        self("#name").to_have_text(name)

    def shape(self, selector):
        """A box on the stage, in the picture's pixels."""
        shown = self.page.locator(f"#shapes {selector} .box")
        x, y, width, height = (float(shown.get_attribute(name)) for name in ("x", "y", "width", "height"))
        stage, (origin, unit) = self.page.locator("#stage").bounding_box(), self.on_screen(0, 0, 1, 1)
        corners = np.add([[x, y], [x + width, y + height]], (stage["x"], stage["y"]))
        return ((corners - origin) / np.subtract(unit, origin)).ravel()

    def saved(self):
        """Wait until the server has all of this tab's changes."""
        self.page.wait_for_function(
            "() => JSON.parse(sessionStorage[location.pathname])?.unsaved.length === 0"
        )

    def settled(self, marks):
        self("#status").to_contain_text(f"{marks} · ")
        self("#status").to_contain_text("found in")


@pytest.fixture
def visit(context, serve):
    """Open tabs on a session. A script error, a breach of the policy or a request to elsewhere fails."""
    from vocus.ui.catalog import Shot

    faults, servers = [], {}

    def check(request):
        if not request.url.startswith(tuple(server.address for server in servers.values())):
            faults.append(request.url)

    def call(session, file=None, frame=None, *, window=None):
        if session not in servers:
            servers[session] = serve(session)
        tab = Tab(context.new_page())
        tab.server, page = servers[session], tab.page
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", check)
        if window:
            page.set_viewport_size({"width": window[0], "height": window[1]})
        page.goto(tab.server.address + (f"#key={Shot(file, frame).key}" if file else ""))
        tab("#name").not_to_be_empty()
        return tab

    yield call
    for page in context.pages:
        page.close()
    assert not faults


@pytest.fixture
def taught(start, folder, balls):
    """A session that has learned the ball from 0.png."""
    session = start(folder)
    session.mark("0.png", balls[0], complete=True)
    session.worker.wait()
    return session
