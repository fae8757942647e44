"""The page by keyboard alone, at large sizes, and as a screen reader gets it."""

import json

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from mien.cli import main
from mien.events import Miss
from mien.face.observation import Pose
from mien.preview.server import Preview
from mien.recognise.switches.switch import Meter
from mien.settings import PreviewSettings
from tests.support.brokers import eventually
from tests.support.page import SIZES, TOKEN, hear, open_tab, phone, visit
from tests.support.scripted import make_face
from tests.support.stand_ins import make_event

TABS = ("Aim", "Tune", "Teach", "Try", "Face", "Events")
# axe-core's usual rules, which include its best practices, and the one that WCAG 2.2 adds.
RULES = {"resultTypes": ["violations"], "rules": {"target-size": {"enabled": True}}}
# Words that are split, cut off by what holds them, or printed over one another.
SPOILT_WORDS = """() => {
  const [spoilt, seen] = [[], []];
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const text = texts.currentNode, holder = text.parentElement;
    if (!holder.checkVisibility() || holder.closest("#said, #flash")) continue;
    const room = holder.closest("button, label, p, li, h1, div, body").getBoundingClientRect();
    const card = holder.closest(".card");
    for (const { 0: word, index } of text.data.matchAll(/\\w+/g)) {
      const range = new Range();
      range.setStart(text, index);
      range.setEnd(text, index + word.length);
      const [box, ...more] = range.getClientRects(), y = (box.top + box.bottom) / 2;
      const isCut = box.left < room.left - 1 || box.right > Math.min(room.right, innerWidth) + 1
        || y < room.top || y > room.bottom;
      const isOver = seen.some(([other, its]) => its === card && other.top < y && y < other.bottom
        && other.left + 1 < box.right && box.left + 1 < other.right);
      if (more.length || isCut || isOver) spoilt.push(word);
      seen.push([box, card]);
    }
  }
  return spoilt;
}"""
FOCUS_IS_IN_SIGHT = """() => {
  const focused = document.activeElement, box = focused.getBoundingClientRect();
  const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
  return focused.parentNode.contains(top) && getComputedStyle(focused).outlineStyle !== "none";
}"""
WAY_TO = """goal => goal === document.activeElement ? null
  : goal.compareDocumentPosition(document.activeElement) & Node.DOCUMENT_POSITION_FOLLOWING
  ? "Shift+Tab" : "Tab"
"""


def check_layout(page):
    assert page.evaluate(SPOILT_WORDS) == []
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def check(page):
    check_layout(page)
    results = Axe().run(page, options=RULES)
    assert not results.violations_count, results.generate_report()


class Keyboard:
    """Gets about with Tab and the arrows, and never sets the focus itself."""

    def __init__(self, page):
        self._page = page

    def press(self, *keys):
        for key in keys:
            self._page.keyboard.press(key)

    def reach(self, goal):
        for _ in range(60):
            if not (key := goal.evaluate(WAY_TO)):
                assert self._page.evaluate(FOCUS_IS_IN_SIGHT)
                return
            self.press(key)
        pytest.fail(f"Tab does not reach {goal}")

    def use(self, role, name, *keys):
        self.reach(self._page.get_by_role(role, name=name, exact=True))
        self.press(*keys)

    def push(self, name):
        self.press("Shift")  # so that two pushes in a row are no double press
        self.use("button", name, "Enter")

    def open(self, tab):
        self.reach(self._page.get_by_role("tab", selected=True))
        self.press("Home", *["ArrowRight"] * TABS.index(tab))
        expect(self._page.get_by_role("tabpanel", name=tab)).to_be_visible()

    def expect_on(self, name):
        expect(self._page.get_by_role("button", name=name, exact=True)).to_be_focused()
        assert self._page.evaluate(FOCUS_IS_IN_SIGHT)


def aim(page, keys, live):
    keys.push("Rotate right")
    hear(page, "Rotated right.")
    expect(page.locator("#top-advice")).to_contain_text("are good")
    keys.use("checkbox", "Keep rest fixed", "Space")
    keys.use("checkbox", "Send head movement, for a pointer", "Space")
    eventually(lambda: (live.current.gestures.rest, live.current.signals.rate) == ("fixed", 30))
    keys.push("Set rest")
    hear(page, "This posture is now the rest.")
    keys.push("Ignore this face")
    hear(page, "Ignored zone 1 added")
    expect(page.locator("#top-advice")).to_contain_text("check the zones")
    keys.push("Ignore this face")
    hear(page, "No face is in view")
    expect(page.locator("#refusal")).to_be_in_viewport(ratio=0.99)
    keys.push("Remove Ignored zone 1")
    hear(page, "Ignored zone 1 removed.")
    keys.expect_on("Ignore a zone")

    keys.push("Crop")
    keys.press("ArrowLeft", "Escape")
    keys.expect_on("Crop")
    keys.push("Watch only")
    keys.push("Cancel")
    keys.expect_on("Watch only")
    assert (live.current.camera.crop, live.current.face.only_zones) == ((0, 0, 1, 1), ())

    keys.push("Ignore a zone")
    keys.use("slider", "Right edge", "Home", "PageUp")  # which pushes the left one along
    keys.use("slider", "Bottom edge", "PageDown", "ArrowLeft")
    expect(page.locator("#picture")).to_be_in_viewport(ratio=0.99)
    check(page)
    keys.push("Save")
    hear(page, "Ignored zone 1 added: 0 to 15% across, 25 to 64% down.")
    assert live.current.face.ignore_zones == ((0, 0.25, 0.15, 0.64),)
    keys.push("Watch only")
    keys.push("Save")
    hear(page, "Watched zone 1 added")
    keys.push("Crop")
    keys.use("slider", "Left edge", "End", "Enter")
    hear(page, "Not done: That crop")
    expect(page.locator("#refusal")).to_be_in_viewport(ratio=0.99)
    assert page.evaluate(FOCUS_IS_IN_SIGHT)
    for edge, key in [("Left", "Home"), ("Top", "Home"), ("Right", "End"), ("Bottom", "PageUp")]:
        keys.use("slider", f"{edge} edge", key)
    keys.press("Enter")
    hear(page, "Cropped")
    assert live.current.camera.crop == (0, 0, 1, 0.85)
    expect(page.locator("#zones .name")).to_have_text(["Ignored zone 1", "Watched zone 1", "Crop"])
    check(page)
    keys.push("Remove Watched zone 1")
    keys.expect_on("Remove Crop")
    keys.push("Remove Crop")
    keys.expect_on("Remove Ignored zone 1")


def tune(page, keys, subscriber):
    keys.open("Tune")
    keys.use("checkbox", "shake on", "Space")
    keys.use("slider", "tilt left threshold", *["ArrowLeft"] * 12)
    check(page)
    keys.open("Face")
    keys.use("checkbox", "fear on", "Space")
    keys.use("slider", "expressions sensitivity", "PageUp")
    check(page)
    tuned = {
        "switches.shake.enabled": False,
        "switches.tilt_left.threshold": 0.38,
        "expressions.fear.enabled": False,
        "expressions.sensitivity": 0.6,
    }
    topic = "mien/desk/settings"
    eventually(lambda: tuned.items() <= json.loads(subscriber.texts(topic)[-1]).items())


def teach_and_try(page, keys, sitter):
    sitter.attends = False  # or the lesson may be over before it is stopped
    keys.open("Teach")
    keys.use("textbox", "The move's name", *"Big smile", "Enter")
    hear(page, "Face the camera.")
    expect(page.locator("#lesson")).to_be_in_viewport(ratio=0.99)
    keys.push("Stop")
    hear(page, "You stopped the lesson")
    sitter.attends = True
    keys.push("Teach")
    expect(page.get_by_role("log")).to_contain_text("Learned big smile", timeout=120_000)
    expect(page.locator("#moves")).to_contain_text("big smile")
    check(page)
    keys.open("Try")
    keys.push("Start")
    hear(page, "Nod, as for yes")
    keys.push("Stop")
    keys.push("big smile")
    expect(page.locator("#prompt")).to_be_in_viewport(ratio=0.99)
    sitter.smiles = True
    hear(page, "Seen: big smile")
    sitter.smiles = False
    check(page)
    keys.open("Events")
    expect(page.locator("#events")).to_contain_text("big smile begin")
    keys.press("Tab")

    def is_at_the_end():  # a row that comes after the key press pushes the last one away again
        keys.press("End")
        page.wait_for_timeout(300)
        box = page.locator("#events li").last.evaluate(
            "row => row.getBoundingClientRect().toJSON()"
        )
        return box["bottom"] > 0 and box["top"] < page.evaluate("innerHeight") and box["height"]

    eventually(is_at_the_end, timeout=20)
    check(page)
    keys.open("Teach")
    keys.push("Forget big smile")
    hear(page, "Forgot big smile.")
    keys.expect_on("Teach")


def test_every_task_is_done_by_keyboard_alone_at_200_percent_on_a_phone(browser, desk):
    live = desk.service.settings
    with phone(browser, desk.link, "phone at 200%") as page:
        page.goto(desk.link)
        keys = Keyboard(page)
        expect(page.locator("#top-advice")).to_contain_text("Press Rotate right")
        aim(page, keys, live)
        tune(page, keys, desk.subscriber)
        teach_and_try(page, keys, desk.sitter)
        keys.open("Tune")
        keys.push("Undo all changes")
        hear(page, "All changes are undone.")
        assert live.changes == {}
        assert main(["preview", "--close"]) == 0
        hear(page, "This page has closed")
        check(page)


@pytest.mark.parametrize("size", SIZES)
def test_no_word_is_cut_or_overprinted_at_any_size(browser, scene, preview, size):
    scene.moves = ("half_smile",)
    scene.people = [make_face(pose=Pose(50, -20, 20), occluded=("mouth",)), make_face(face=2)]
    scene.levels = {"wink_left": Meter(None, 0.5, False), "tilt_left": Meter(0.8, 0.5, True)}
    scene.service.settings.change({"face.only_zones": [[0, 0, 1, 1]]})
    scene.happen(make_event(1, "happiness", "begin", occluded=("left_eye",)))
    with phone(browser, preview.url, size) as page:
        visit(page, f"{preview.url}?token={TOKEN}")
        expect(page.locator("body")).to_have_css("font-size", f"{SIZES[size][2] * 15 // 16}px")
        scene.missed.append(Miss(1.0, 1, "mouth_open", "cooling down", 1.1))
        expect(page.locator("#misses")).to_contain_text("cooling down")
        page.get_by_role("button", name="Crop").tap()
        for tab in TABS:
            # What axe-core finds differs only between the two layouts, and 200% has the other.
            (check if size == "phone" else check_layout)(page)
            open_tab(page, tab)
        (check if size == "phone" else check_layout)(page)


def test_the_pages_that_only_show_or_refuse_pass_too(browser, scene):
    with (
        Preview(scene.service, PreviewSettings(port=0, token=TOKEN)) as standing,
        phone(browser, standing.url, "phone at 200%") as page,
    ):
        page.goto(standing.url)
        check(page)
        visit(page, f"{standing.url}?token={TOKEN}")
        check(page)


def test_the_tabs_are_one_stop_and_the_arrows_go_round(page):
    for key, name in [("Tab", "Aim"), ("ArrowLeft", "Events"), ("ArrowRight", "Aim")]:
        page.keyboard.press(key)
        expect(page.get_by_role("tab", name=name, selected=True)).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.get_by_role("tabpanel", name="Aim")).to_be_focused()


def test_a_key_that_is_pressed_twice_or_held_removes_one_zone(page, scene):
    live, keys = scene.service.settings, Keyboard(page)
    live.change({"face.ignore_zones": [[0, 0, 0.1, 0.1]] * 3})
    keys.reach(page.get_by_role("button", name="Remove Ignored zone 1"))
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 5)
    keys.press("Enter")
    expect(page.locator("#zones li")).to_have_count(2)
    page.keyboard.down("Enter")
    page.clock.run_for(1000)
    page.keyboard.down("Enter")  # the key repeats
    page.wait_for_timeout(500)
    assert len(live.current.face.ignore_zones) == 2
    keys.expect_on("Remove Ignored zone 1")


def test_a_screen_reader_hears_what_lasts_or_fires_and_no_chatter(page, scene, mosquitto):
    hear(page, "Light, distance and angle are good.")
    open_tab(page, "Tune")
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 5)
    for face, advice in [(make_face(x=-60), "At the edge"), (make_face(), "are good")]:
        scene.people = [face]
        expect(page.locator("#top-advice")).to_contain_text(advice)
        page.clock.run_for(1500)
    page.clock.run_for(1000)
    scene.happen(make_event(1, "blink"), make_event(2, "happiness", "begin"), make_event(3, "nod"))
    expect(page.get_by_role("log").locator("p")).to_have_text(["nod fired"])

    page.get_by_role("slider", name="tilt left threshold").focus()
    meter = page.get_by_role("meter", name="tilt left level")
    for level, words in [(0.4, "40%, highest 40%"), (0.1, "10%, highest 40%")]:
        scene.levels = dict.fromkeys(("tilt_left", "lean_in"), Meter(level, 0.5, False))
        expect(meter).to_have_attribute("aria-valuetext", words)
    spoken = ["nod fired", "tilt left reached 40%, and needs 50%."]
    expect(page.get_by_role("log").locator("p")).to_have_text(spoken)

    scene.people = [make_face(width=62, expression="surprise")]
    open_tab(page, "Face")
    mosquitto.kill()
    expect(page.locator("#status")).to_have_text("not sending")
    expect(page.locator("#expression")).to_have_text("surprise")
    page.clock.resume()
    for words in ("Too far", "surprise", str(mosquitto.port)):
        expect(page.get_by_role("log")).to_contain_text(words)


def test_why_a_switch_did_not_fire_is_shown_and_said_for_the_one_being_tuned(page, scene):
    open_tab(page, "Tune")
    page.get_by_role("slider", name="wink left threshold").focus()
    scene.missed += [
        Miss(1.0, 2, "wink_left", "covered", 1.0),  # not the main face
        Miss(1.0, 1, "brow_raise", "in talk", 1.3),
        Miss(1.0, 1, "wink_left", "too short", 1.2),
    ]
    said = page.get_by_role("log").get_by_text("did not fire")
    expect(said).to_have_text(["wink left did not fire: too short. Hold it longer."])
    expect(page.locator("[data-name=brow_raise] .value")).to_contain_text("in talk")
    check(page)
    scene.happen(make_event(1, "wink_left"))
    expect(page.locator("[data-name=wink_left] .value")).to_contain_text("fired")
    open_tab(page, "Events")
    listed = ["wink left: too short", "brow raise: in talk", "wink left: covered"]
    expect(page.locator("#misses li")).to_contain_text(listed)
    open_tab(page, "Try")
    page.get_by_role("button", name="mouth open").tap()
    scene.missed.append(Miss(1.0, 1, "mouth_open", "not facing", 1.2))
    expect(page.locator("#misses")).to_contain_text("not facing")
    page.clock.fast_forward(10_000)
    hear(page, "It did not fire: not facing. Face the camera first.")
    scene.service.switch(on=False)
    expect(page.locator("#misses li")).to_have_count(0)
