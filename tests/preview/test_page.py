"""The page in a real browser, at a phone's size."""

import json
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from mien.cli import main
from mien.events import ACTIONS, GESTURES
from mien.face.observation import Pose
from mien.preview.server import Preview
from mien.recognise.switches.switch import Meter
from mien.replay import palette
from mien.settings import PreviewSettings
from mien.teaching import Lesson
from tests.support.brokers import eventually
from tests.support.page import (
    PHONE,
    TOKEN,
    drag,
    hear,
    on_picture,
    open_tab,
    phone,
    picture_size,
    slide,
    visit,
)
from tests.support.scripted import make_face
from tests.support.stand_ins import make_event

PIXEL = "([x, y]) => [...picture.getContext('2d').getImageData(x, y, 1, 1).data]"
MOUTH, NOSE = [296, 212], [296, 168]


def try_and_miss(page, name, *events, scene):
    page.clock.fast_forward(1000)  # or it may be a double tap
    page.locator("#tries").get_by_text(name, exact=True).tap()
    scene.happen(*events)
    looks = scene.looks
    eventually(lambda: scene.looks > looks + 3)
    page.clock.fast_forward(10_000)
    expect(page.locator("#prompt")).to_have_text(f"Not seen: {name}")
    return page.locator("#hint").inner_text()


def test_it_shows_what_the_sensor_sees(page, scene):
    scene.people = [make_face(expression="happiness", occluded=("mouth",))]
    expect(page.locator("#expression")).to_have_text("happiness")
    expect(page.locator("#probabilities")).to_contain_text("happiness88%")
    expect(page.locator("#yaw")).to_have_text("12° left")
    expect(page.locator("#top-advice")).to_contain_text("Covered: mouth")
    expect(page.locator("header")).to_contain_text(re.compile(r"desk\s+1\d min left"))
    covered = [0.55 * 120 + 0.45 * level for level in bytes.fromhex(palette.COVERED[1:])]
    assert page.evaluate(PIXEL, MOUTH)[:3] == pytest.approx(covered, abs=3)
    assert page.evaluate(PIXEL, NOSE)[:3] == pytest.approx([120] * 3, abs=12)


def test_the_bars_and_the_feed_say_whose_face_what_is_covered_and_what_is_off(page, scene):
    scene.people = [make_face(face=3, occluded=("mouth", "chin")), make_face(x=400, face=4)]
    scene.people[0].probabilities.update(fear=0.88, neutral=0.02)
    scene.happen(make_event(1, "happiness", "begin", occluded=("left_eye",)), make_event(2, "nod"))
    open_tab(page, "Face")
    expect(page.locator("#whose")).to_have_text("Face 3, the main one of 2. Covered: mouth, chin.")
    page.get_by_role("checkbox", name="fear on").tap()
    expect(page.locator("#probabilities")).to_contain_text("fearoff")
    expect(page.locator("#expression")).to_have_text("fear (turned off)")
    assert scene.service.settings.current.expressions.disabled == ("fear",)
    expect(page.locator("#events .name")).to_have_text(["nod", "happiness begin"])
    expect(page.locator("#events .note").last).to_have_text("face 1 · 93% · covered: left eye")
    expect(page.locator("#unlisted")).to_have_text("Turned off, so never listed: fear.")


def test_with_the_broker_down_nothing_looks_sent(page, scene, mosquitto):
    scene.happen(make_event(1, "nod"))
    expect(page.locator("#events .fate")).to_have_text(["sent"])
    mosquitto.kill()
    expect(page.locator("#status")).to_have_text("not sending")
    expect(page.locator("#problems")).to_contain_text(str(mosquitto.port))
    scene.happen(make_event(2, "shake"))
    expect(page.locator("#flash")).to_have_text("shake (not sent)")
    expect(page.locator("#events .fate")).to_have_text(["not sent", "sent"])
    mosquitto.start()
    expect(page.locator("#status")).to_contain_text("live")


def test_the_picture_stays_on_screen_with_every_tool_and_advice_moves_nothing(page, scene):
    def places():
        return [
            page.locator(part).bounding_box()
            for part in ("#picture", "[role=tablist]", "#rotate-left")
        ]

    before = places()
    regions = tuple(make_face().outlines)[1:]
    scene.image = scene.image // 8
    scene.people = [make_face(x=-90, pose=Pose(50, 0, 0), occluded=regions)]
    expect(page.locator("#advice li")).to_have_count(3)
    assert places() == before
    scene.happen(*(make_event(number) for number in range(30)))
    expect(page.locator("#events li")).to_have_count(30)
    for tab, last in [("Tune", "#reset"), ("Try", "#score"), ("Events", "#events li:last-child")]:
        open_tab(page, tab)
        page.locator(last).scroll_into_view_if_needed()
        expect(page.locator(last)).to_be_in_viewport()
        expect(page.locator("#picture")).to_be_in_viewport(ratio=1)
    open_tab(page, "Face")
    for part in ("#picture", "#probabilities"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    size = page.evaluate(
        "({scrollWidth: width, scrollHeight: height} = document.documentElement, {width, height})"
    )
    assert size == PHONE


def test_the_privacy_switch_wipes_the_picture_and_every_part_says_why(page, scene):
    off = "The camera is switched off, for privacy."
    assert page.evaluate(PIXEL, NOSE)[3] == 255
    scene.service.switch(on=False)
    expect(page.locator("#blank")).to_have_text(off)
    assert page.evaluate(PIXEL, NOSE) == [0, 0, 0, 0]
    expect(page.locator("#yaw")).not_to_contain_text("°")
    expect(page.locator("#expression")).to_have_text("no picture")
    expect(page.locator("#whose")).to_have_text(off)
    open_tab(page, "Try")
    page.get_by_role("button", name="Start").tap()
    expect(page.locator("#hint")).to_have_text(off)
    scene.service.switch(on=True)
    expect(page.locator("#blank")).to_be_hidden()


def test_the_guide_moves_on_and_a_stopped_retry_keeps_the_success(page, scene):
    names = [name.replace("_", " ") for name in GESTURES + ACTIONS]
    open_tab(page, "Try")
    expect(page.locator("#tries button")).to_have_text(names)
    page.get_by_role("button", name="Start").tap()
    expect(page.locator("#prompt")).to_have_text("Nod, as for yes")
    scene.happen(make_event(1, "nod"))
    expect(page.locator("[data-state=seen]")).to_have_text("nod")
    page.clock.fast_forward(2000)  # left to itself, the fake clock can stall on a busy machine
    expect(page.locator("#prompt")).to_contain_text("Shake your head")
    page.locator("[data-state=seen]").tap()
    expect(page.locator("[data-state=trying]")).to_have_text("nod")
    page.get_by_role("button", name="Stop").tap()
    expect(page.locator("[data-state=seen]")).to_have_text("nod")
    expect(page.locator("#score")).to_have_text("1 of 16 seen")


def test_a_missed_try_gets_the_cure_that_fits(page, scene):
    open_tab(page, "Try")
    assert "mirrored" in try_and_miss(page, "turn left", make_event(1, "turn_right"), scene=scene)
    hint = try_and_miss(page, "long blink", make_event(2, "blink"), scene=scene)
    assert hint == "Only a blink was seen. Keep both eyes shut for over 0.8 s."
    scene.levels = {"wink_left": Meter(0.4, 0.5, False)}
    assert "reached 40% and needs 50%" in try_and_miss(page, "wink left", scene=scene)
    scene.people = []
    expect(page.locator("#expression")).to_have_text("no face")
    assert "No face was in view" in try_and_miss(page, "wink left", scene=scene)
    scene.service.settings.change({"switches.nod.enabled": False})
    page.locator("[data-state=off]").tap()
    expect(page.locator("#prompt")).to_have_text("Turned off: nod")


def test_a_meter_is_live_and_only_its_handle_moves_the_threshold(page, scene):
    live, row = scene.service.settings, page.locator("[data-name=tilt_left]")
    scene.levels = {"tilt_left": Meter(0.8, 0.5, True), "wink_left": Meter(None, 0.5, False)}
    open_tab(page, "Tune")
    expect(row).to_contain_text("fired · threshold 50%")
    expect(row.locator(".bar > div")).to_have_attribute("style", "width: 80%;")
    expect(page.locator("[data-name=wink_left]")).to_contain_text("not in sight")
    row.locator(".meter").tap(position={"x": 40, "y": 16})
    slide(page, "tilt right threshold", 0)
    eventually(lambda: live.changes)
    assert live.changes == {"switches.tilt_right.threshold": 0.05}
    live.change({"switches.tilt_left.threshold": 0.3})  # as from Home Assistant
    expect(row).to_contain_text("threshold 30%")
    page.get_by_role("button", name="Undo all").tap()
    expect(row).to_contain_text("threshold 50%")


def test_a_refused_token_is_readable_and_told_from_none(browser, preview):
    with phone(browser, preview.url) as page:
        for query, told in [("", "has no token"), ("?token=old", "is wrong or old")]:
            page.goto(preview.url + query)
            expect(page.get_by_role("heading")).to_contain_text(told)
            expect(page.locator("p")).to_be_in_viewport(ratio=1)
            expect(page.locator("p")).to_have_css("font-size", "18px")
            assert page.evaluate("innerWidth") == PHONE["width"]


def test_the_page_of_run_preview_says_how_to_change_things(browser, scene):
    with (
        Preview(scene.service, PreviewSettings(port=0)) as standing,
        phone(browser, standing.url) as page,
    ):
        page.goto(standing.url)
        expect(page.get_by_text("run “mien preview”")).to_be_visible()
        expect(page.locator("#rotate-left")).to_be_disabled()


def test_a_hidden_tab_asks_for_nothing(page, scene):
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
    expect(page.locator("#blank")).to_contain_text("Paused")
    looks = scene.looks
    page.wait_for_timeout(700)
    assert scene.looks == looks


def double_tap(page, control):
    """The page has answered the first tap when the second comes, however busy the machine."""
    control.scroll_into_view_if_needed()
    box = control.bounding_box()
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 5)
    for _ in range(2):
        page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        page.wait_for_timeout(600)
        page.clock.run_for(300)
    page.clock.resume()


def test_a_double_tap_is_one_press_except_on_rotate(page, scene, preview):
    live = scene.service.settings
    live.change({"face.ignore_zones": [[0, 0, 0.1, 0.1], [0, 0, 0.2, 0.2], [0, 0, 0.3, 0.3]]})
    double_tap(page, page.get_by_role("button", name="Remove Ignored zone 1"))
    assert [zone[2] for zone in live.current.face.ignore_zones] == [0.2, 0.3]
    page.clock.fast_forward(1000)
    page.get_by_role("button", name="Remove Ignored zone 1").tap()
    eventually(lambda: len(live.current.face.ignore_zones) == 1)
    double_tap(page, page.get_by_role("button", name="Rotate right"))
    eventually(lambda: live.current.camera.rotation == 180)
    open_tab(page, "Try")
    double_tap(page, page.get_by_role("button", name="Start"))
    expect(page.locator("#start")).to_have_text("Stop")
    open_tab(page, "Teach")
    page.get_by_label("The move's name").fill("puff")
    double_tap(page, page.locator("#begin"))
    assert preview.watch.teacher.describe()["state"] == "lesson"


def test_a_reload_shows_the_running_lesson(page, preview):
    preview.watch.teacher.start("half smile")
    page.reload()
    expect(page.get_by_role("tabpanel", name="Teach")).to_contain_text("Face the camera.")
    expect(page.get_by_label("The move's name")).to_have_value("half smile")
    page.get_by_role("button", name="Stop").tap()
    hear(page, "You stopped the lesson")


def test_a_refusals_reason_is_in_sight_above_the_moves(page, scene, monkeypatch):
    scene.moves = tuple(f"move_{number}" for number in range(12))
    open_tab(page, "Teach")
    page.get_by_label("The move's name").fill("Nod")
    page.locator("#begin").tap()
    hear(page, "Not done: The name “nod” is taken. Try “my nod”.")
    page.clock.fast_forward(60_000)
    expect(page.locator("#refusal")).to_be_in_viewport(ratio=1)
    monkeypatch.setattr(Lesson, "done", True)
    page.get_by_label("The move's name").fill("half smile")
    page.locator("#begin").tap()
    hear(page, "half smile was not learned: a take shows no face")
    expect(page.locator("#verdict")).to_be_in_viewport(ratio=1)
    expect(page.locator("#refusal")).to_have_count(0)


@pytest.mark.parametrize("is_between_views", [False, True])
def test_a_closed_page_goes_on_saying_so(browser, scene, is_between_views):
    preview = Preview(scene.service, PreviewSettings(port=0, token=TOKEN), seconds=900)
    with phone(browser, preview.url) as page:
        with preview:
            visit(page, f"{preview.url}?token={TOKEN}")
            if is_between_views:
                page.route("**/view?*", lambda route: route.abort())
                expect(page.locator("#blank")).to_contain_text("does not answer")
        expect(page.locator("#blank")).to_contain_text("This page has closed")
        page.clock.run_for(2000)
        page.wait_for_timeout(300)
        assert "This page has closed" in page.locator("#blank").inner_text()
        expect(page.locator("#rotate-left")).to_be_disabled()


def test_a_second_persons_nod_is_not_credited(page, scene):
    scene.people = [make_face(), make_face(x=400, face=2)]
    open_tab(page, "Try")
    expect(page.locator("#whose")).to_contain_text("the main one of 2")
    hint = try_and_miss(page, "nod", replace(make_event(1, "nod"), face=2), scene=scene)
    assert "Someone else" in hint
    expect(page.locator("#flash")).to_have_text("nod, face 2")
    page.get_by_role("button", name="Start").tap()
    looks = scene.looks
    eventually(lambda: scene.looks > looks + 2)
    scene.people = scene.people[1:]  # the first is out of sight for a moment
    expect(page.locator("#whose")).to_contain_text("Face 2.")
    scene.happen(replace(make_event(2, "nod"), face=2))
    expect(page.locator("#events li")).to_have_count(2)
    assert page.locator("[data-state=seen]").count() == 0


def test_the_tour_says_that_it_has_finished(page, scene):
    off = set(GESTURES + ACTIONS) - {"nod", "shake"}
    scene.service.settings.change({f"switches.{name}.enabled": False for name in off})
    open_tab(page, "Try")
    expect(page.locator("[data-state=off]")).to_have_count(len(off))
    page.get_by_role("button", name="Start").tap()
    scene.happen(make_event(1, "nod"))
    hear(page, "Seen: nod")
    for wait in (2000, 10_000, 5000):
        page.clock.fast_forward(wait)
    hear(page, "Finished: 1 of 16 seen. Not seen: shake.")
    expect(page.locator("#start")).to_have_text("Start")


def test_the_headline_names_the_longest_bar(page, scene):
    for episode, longest, headline in [
        (None, "happiness", "happiness (not reported)"),
        ("happiness", "happiness", "happiness"),
        ("happiness", "neutral", "neutral (happiness ending)"),
        (None, "neutral", "neutral"),
    ]:
        scene.people = [replace(make_face(expression=longest), expression=episode)]
        expect(page.locator("#expression")).to_have_text(headline)


def test_left_is_easier_on_every_slider_and_none_needs_a_drag(page, scene):
    live = scene.service.settings
    open_tab(page, "Tune")
    expect(page.get_by_text("further left fires more easily")).to_be_visible()
    for name in ("nod sensitivity", "tilt left threshold"):
        page.get_by_role("slider", name=name).press("ArrowLeft")
    for name in ("shake easier", "tilt right easier", "turn left harder", "turn left harder"):
        page.get_by_role("button", name=name).tap()
    expected = {
        "gestures.nod_sensitivity": 0.51,
        "gestures.shake_sensitivity": 0.55,
        "switches.tilt_left.threshold": 0.49,
        "switches.tilt_right.threshold": 0.45,
        "switches.turn_left.threshold": 0.6,
    }
    eventually(lambda: live.changes == expected)


def test_ignoring_a_face_spares_the_one_beside_it(page, scene):
    live = scene.service.settings
    scene.people = [make_face(x=200, width=96), make_face(x=280, width=96, face=2)]
    page.get_by_role("button", name="Ignore face 2").tap()
    hear(page, "Ignored zone 1 added: 44 to 59% across, 17 to 37% down.")
    live.change({"face.ignore_zones": [[0, 0, 0.1, 0.1]] * 16})
    expect(page.locator("#zones li")).to_have_count(16)
    page.get_by_role("button", name="Ignore face 1").tap()
    hear(page, "There is room for 16 zones")


def test_one_can_aim_move_a_threshold_teach_a_move_and_see_it_fire(browser, desk):
    live = desk.service.settings
    with phone(browser, desk.link) as page:
        page.goto(desk.link)
        expect(page.locator("#status")).to_contain_text("live")
        upright = picture_size(page)[::-1]
        page.get_by_role("button", name="Rotate right").tap()
        expect(page.locator("#aim-hint")).to_contain_text("Rotated by 90°")
        eventually(lambda: picture_size(page) == upright)
        expect(page.locator("#whose")).to_contain_text("Face")

        page.get_by_role("button", name="Ignore a zone").tap()
        drag(page, on_picture(page, 0.1, 0.1), on_picture(page, 0.9, 0.8))
        expect(page.locator("#top-advice")).to_contain_text("check the zones")
        assert live.current.face.ignore_zones[0] == pytest.approx((0.1, 0.1, 0.9, 0.8), abs=0.01)
        page.get_by_role("button", name="Remove Ignored zone 1").tap()
        page.get_by_role("button", name="Watch only").tap()
        for corner in (0.9, 0.1):
            page.touchscreen.tap(*on_picture(page, corner, corner))
        expect(page.locator("#zones .name")).to_have_text(["Watched zone 1"])
        expect(page.locator("#whose")).to_contain_text("Face")

        open_tab(page, "Tune")
        slide(page, "wink left threshold", 0.8)
        topic, key = "mien/desk/settings", "switches.wink_left.threshold"
        eventually(lambda: abs(json.loads(desk.subscriber.texts(topic)[-1])[key] - 0.8) < 0.011)

        open_tab(page, "Teach")
        page.get_by_label("The move's name").fill("Big smile")
        page.locator("#begin").tap()
        expect(page.locator("#lesson")).to_contain_text("Learned big smile", timeout=120_000)
        expect(page.locator("#moves")).to_contain_text("big smile")
        desk.sitter.smiles = True
        expect(page.locator("#moves")).to_contain_text("fired")
        eventually(lambda: "big_smile" in str(desk.subscriber.texts("mien/desk/taught")))

        assert main(["preview", "--close"]) == 0
        expect(page.locator("#blank")).to_contain_text("This page has closed")
        assert page.evaluate(PIXEL, NOSE) == [0, 0, 0, 0]


def test_the_lasting_states_are_shown_and_a_rest_needs_a_face(page, scene):
    page.get_by_role("button", name="Set rest").tap()
    eventually(lambda: scene.rests_set == 1)
    states = page.locator("#face dd")
    expect(states).to_have_text(["no", "no", "–"])  # noqa: RUF001
    scene.people = [make_face(facing=True, asleep=True, blink_rate=0)]
    expect(states).to_have_text(["yes", "yes", "0"])
    scene.people = []
    expect(page.locator("#expression")).to_have_text("no face")
    page.clock.fast_forward(1000)
    page.get_by_role("button", name="Set rest").tap()
    expect(page.locator("#refusal")).to_contain_text("No face is in view")
    assert scene.rests_set == 1
