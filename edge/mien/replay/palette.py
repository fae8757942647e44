"""The colours that the overlay, the plot and the live page share."""

BACKGROUND, PANEL, LINE = "#0f141b", "#18202b", "#2b3646"
TEXT, MUTED = "#e8edf4", "#8e9bad"
TRACKED, COVERED, HELD = "#5eead4", "#ff7a59", "#a5b8ff"

CLASS_COLOURS = {
    "anger": "#f4626c",
    "disgust": "#7fcf6a",
    "fear": "#b38cf7",
    "happiness": "#ffc94d",
    "sadness": "#5aa9f8",
    "surprise": "#f78fd0",
    "neutral": "#8e9bad",
}
KIND_COLOURS = {"gesture": TRACKED, "action": HELD, "presence": MUTED, "taught": "#d9f26b"}


def event_colour(kind: str, event_type: str) -> str:
    return CLASS_COLOURS[event_type] if kind == "expression" else KIND_COLOURS[kind]
