"""`python -m tools.appliance image` builds and runs these files."""

import yaml

from mien import settings
from mien.source.names import is_stream
from tools import flash

FOLDER = flash.REPOSITORY / "container"


def test_the_image_is_built_from_what_a_card_carries_and_nothing_else():
    lines = (FOLDER / "Dockerfile.dockerignore").read_text().splitlines()
    allowed = {line[1:] for line in lines if line.startswith("!")}
    assert "*" in lines
    assert allowed == {"assets"} | {name for name in flash.PACKAGE if not name.startswith("tools/")}


def test_the_volume_holds_the_state_folder_and_the_example_settings_load():
    service = yaml.safe_load((FOLDER / "compose.yaml").read_text())["services"]["mien"]
    mounts = dict(volume.split(":")[:2] for volume in service["volumes"])
    assert f"STATE_DIRECTORY={mounts['state']} " in (FOLDER / "Dockerfile").read_text()
    assert mounts["./mien.toml"] == settings.INSTALLED_FILE.as_posix()
    assert "/run/avahi-daemon" in mounts and "libnss-mdns" in (FOLDER / "Dockerfile").read_text()
    assert is_stream(settings.load(FOLDER / "mien.toml").camera.source)
