"""The page in a real browser."""

import os
import shutil

import numpy as np
import pytest

import vocus
from vocus.core.boxes import iou
from vocus.ui.catalog import Shot

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
expect.set_options(timeout=120_000)  # the first use compiles the kernels

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Open tabs. A script error, a breach of the policy or a request to elsewhere fails the test."""
    faults = []
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])

    def call(server):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on(
            "request", lambda request: request.url.startswith(server.address) or faults.append(request.url)
        )
        page.goto(server.address)
        return page

    yield call
    context.close()
    assert not faults


def drag(page, *corners, width=320):
    """From one point of the picture to another, in its pixels."""
    expect(page.locator("#photo")).to_be_visible()
    place = page.locator("#photo").bounding_box()
    start, end = np.reshape(corners, (2, 2)) * place["width"] / width + (place["x"], place["y"])
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def settled(page, status):
    expect(page.locator("#status")).to_contain_text(f"{status} · found in")
    expect(page.locator("#photo")).to_be_visible()
    page.wait_for_timeout(200)  # the page ignores an answer to what nobody can have seen yet


def test_from_a_box_to_a_saved_target(visit, serve, start, folder, desks):
    session = start(folder)
    page = visit(serve(session))
    expect(page.locator("#question")).to_contain_text("Drag a tight box")
    drag(page, *desks[0].boxes[0])
    page.locator("#label").press_sequentially("sunny ball\n")  # its letters are keys too
    settled(page, "1 box")
    assert session.marked()[Shot("0.png")].boxes[0] == pytest.approx(desks[0].boxes[0], abs=1)

    page.locator(".card[data-key='1']").click()
    expect(page.locator("#question")).to_have_text("Is this the sunny ball?")
    settled(page, "1 box")
    page.keyboard.press("y")
    settled(page, "2 boxes")
    assert iou(np.array(session.marked()[Shot("1.png")].boxes), desks[1].boxes).max() > 0.6
    expect(page.locator("#accept")).to_be_visible()
    page.keyboard.press("n")
    settled(page, "2 boxes, 1 rejected")
    page.keyboard.press("Control+z")
    settled(page, "2 boxes")

    page.keyboard.press("w")
    expect(page.locator("#maps .weight")).to_have_count(13)
    expect(page.locator("#templates img")).to_be_visible()
    heat = page.locator("#heat").get_attribute("src")
    page.locator("#top-down").fill("0")
    expect(page.locator("#heat")).not_to_have_attribute("src", heat)

    page.keyboard.press("s")
    page.locator("[data-copies=learn-command]").click()
    expect(page.locator("[data-copies=learn-command]")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == session.commands()["learn"]
    assert vocus.Target.load(folder / "sunny-ball.json") == session.taught().target


def test_editing_when_zoomed_shows_in_a_second_tab(visit, serve, start, folder):
    session, shot = start(folder), Shot("0.png")
    session.edit(shot, add=(100, 100, 130, 130))
    server = serve(session)
    second, page = visit(server), visit(server)
    page.locator(".card[data-key='0']").click()
    expect(page.locator("#name")).to_have_text("0.png")
    page.mouse.move(300, 300)
    page.mouse.wheel(0, -300)
    page.wait_for_timeout(100)
    drag(page, 130, 130, 140, 150)
    expect(page.locator("#undo")).to_be_enabled()
    page.wait_for_timeout(300)
    settled(page, "1 box")
    assert session.marked()[shot].boxes == (pytest.approx((100, 100, 140, 150), abs=0.5),)

    drag(page, 120, 120, 120, 120)
    page.keyboard.press("Delete")
    expect(second.locator("#status")).to_contain_text("no boxes yet")
    server.stop()
    expect(page.locator("#problem")).to_contain_text("has stopped")


def test_names_are_text_and_damage_is_explained(visit, serve, start, folder):
    name = "0 <img src=x onerror=alert(1)> & #?%.jpg"
    (folder / name).write_text("not a photo")
    os.link(folder / "0.png", os.fsencode(folder) + b"/latin-\xe9.png")
    page = visit(serve(start(folder)))
    page.set_viewport_size({"width": 380, "height": 700})
    page.get_by_title(name).click()
    expect(page.locator("#name")).to_have_text(name)
    expect(page.locator("#unreadable")).to_contain_text(f"{name}: this is not a JPEG")
    expect(page.locator(".card")).to_have_count(8)
    assert page.locator("img[src=x]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
