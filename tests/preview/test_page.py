"""The page in a real browser, at a phone's size."""

import pytest
from playwright.sync_api import expect

from mien import palette
from mien.events import ACTIONS, GESTURES
from mien.settings import PreviewSettings
from tests.support.browser import chromium
from tests.support.scripted import make_face
from tests.support.stand_ins import make_event

PIXEL = "([x, y]) => [...picture.getContext('2d').getImageData(2 * x, 2 * y, 1, 1).data]"
MOUTH, NOSE = [296, 212], [296, 168]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, scene, settings):
    """Also checks that the page made no error and asked no other server for anything."""
    page = browser.new_page(viewport={"width": 360, "height": 740})
    problems, home = [], (scene.preview.url, "data:")
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda said: said.type != "error" or problems.append(said.text))
    page.on("request", lambda sent: sent.url.startswith(home) or problems.append(sent.url))
    page.clock.install()
    page.goto(scene.preview.url + (f"?token={settings.token}" if settings.token else ""))
    expect(page.locator("#status")).to_contain_text("live")
    yield page
    page.close()
    assert problems == []


@pytest.mark.parametrize("settings", [PreviewSettings(port=0, token="sixteen-letters-long")])
def test_it_shows_what_the_sensor_sees(page, scene):
    scene.people = [make_face(expression="happiness", occluded=("mouth",))]
    scene.happen(make_event(1, "happiness", "begin", device="<b>desk</b>"), make_event(2, "nod"))
    expect(page.locator("#expression")).to_have_text("happiness")
    expect(page.locator("#probabilities")).to_contain_text("happiness88%")
    expect(page.locator("#yaw")).to_have_text("12° left")
    expect(page.locator("#advice")).to_contain_text("Covered: mouth")
    expect(page.locator("#events .name")).to_have_text(["nod", "happiness begin"])
    expect(page.locator("#device")).to_have_text("<b>desk</b>")
    covered = [0.55 * 120 + 0.45 * level for level in bytes.fromhex(palette.COVERED[1:])]
    assert page.evaluate(PIXEL, MOUTH)[:3] == pytest.approx(covered, abs=3)
    assert page.evaluate(PIXEL, NOSE)[:3] == pytest.approx([120] * 3, abs=12)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_privacy_switch_wipes_the_picture(page, scene):
    assert page.evaluate(PIXEL, NOSE)[3] == 255
    scene.switch(on=False)
    expect(page.locator("#blank")).to_have_text("The privacy switch is off.")
    assert page.evaluate(PIXEL, NOSE) == [0, 0, 0, 0]
    expect(page.locator("#yaw")).not_to_contain_text("°")
    scene.switch(on=True)
    expect(page.locator("#blank")).to_be_hidden()


def test_the_guide_moves_on_when_it_sees_the_gesture_or_after_ten_seconds(page, scene):
    names = [name.replace("_", " ") for name in GESTURES + ACTIONS]
    expect(page.locator("#tries button")).to_have_text(names)
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#prompt")).to_have_text("Nod, as for yes")
    scene.happen(make_event(1, "nod"))
    expect(page.locator("[data-state=seen]")).to_have_text("nod")
    page.clock.fast_forward(2000)  # left to itself, the fake clock can stall on a busy machine
    expect(page.locator("#prompt")).to_contain_text("Shake your head")

    page.get_by_role("button", name="turn left").click()
    scene.happen(make_event(2, "turn_right"))
    expect(page.locator("#events")).to_contain_text("turn right")
    page.clock.fast_forward(10_000)
    expect(page.locator("#prompt")).to_have_text("Not seen: turn left")
    expect(page.locator("#hint")).to_contain_text("mirrored")


def test_a_hidden_tab_asks_for_nothing(page, scene):
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
    expect(page.locator("#blank")).to_contain_text("Paused")
    looks = scene.looks
    page.wait_for_timeout(700)
    assert scene.looks == looks
