"""Visitors to the live page: a plain client, and a phone."""

import http.client
import json
from contextlib import closing, contextmanager

TOKEN = "sixteen-letters-long"
PHONE = {"width": 390, "height": 720}


def fetch(port, path, headers=None, body=None):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        response = connection.getresponse()
        response.text = response.read().decode()
    return response


def view(port, token=TOKEN):
    return json.loads(fetch(port, f"/view?token={token}").text)


def change(port, edit, token=TOKEN, **headers):
    return fetch(port, "/change", {"Authorization": f"Bearer {token}", **headers}, json.dumps(edit))


@contextmanager
def phone(browser, link):
    """Also checks that the page made no error and asked no other server for anything."""
    page = browser.new_page(viewport=PHONE, is_mobile=True, has_touch=True, reduced_motion="reduce")
    problems, home = [], (link.partition("?")[0], "data:")

    def on_console(said):
        if said.type == "error" and "Failed to load resource" not in said.text:  # a refusal
            problems.append(said.text)

    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", on_console)
    page.on("request", lambda sent: sent.url.startswith(home) or problems.append(sent.url))
    page.on("dialog", lambda dialog: dialog.accept())
    try:
        yield page
    finally:
        page.close()
    assert problems == []


def open_tab(page, name):
    page.get_by_role("tab", name=name).tap()


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def on_picture(page, x, y):
    """The place on the screen of a point given in shares of the picture."""
    box, (width, height) = page.locator("#picture").bounding_box(), picture_size(page)
    scale = min(box["width"] / width, box["height"] / height)
    return (
        box["x"] + box["width"] / 2 + (x - 0.5) * width * scale,
        box["y"] + box["height"] / 2 + (y - 0.5) * height * scale,
    )


def picture_size(page):
    return page.evaluate("[picture.width, picture.height]")


def slide(page, label, to):
    """Drag a slider by its handle."""
    slider = page.get_by_role("slider", name=label)
    slider.scroll_into_view_if_needed()
    box, handle = slider.bounding_box(), 28

    def place(value):
        return box["x"] + handle / 2 + value * (box["width"] - handle), box["y"] + box["height"] / 2

    drag(page, place(float(slider.input_value())), place(to))
