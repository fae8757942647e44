"""What can be seen without Home Assistant. tools.service.home_assistant asks the real one."""

import json
import re

import pytest
import yaml

from mien.events import EVENT_TYPES
from mien.publish.controls import values
from mien.publish.home_assistant import Discovery
from mien.settings.mqtt import MqttSettings
from mien.tuning import Tuning
from tests.support.examples import examples

LONG = {"p": "platform", "uniq_id": "unique_id", "val_tpl": "value_template"}


def components(device="desk", moves=(), **settings):
    """As Home Assistant reads them."""
    message = Discovery(MqttSettings(**settings), device).describe(moves)
    shared = {key: message[key] for key in ("state_topic", "availability")}
    return [
        shared | {LONG.get(key, key): value for key, value in component.items()}
        for component in message["components"].values()
    ]


def test_off_can_be_sent_to_a_device_that_is_away_and_waits_for_it():
    call, switch = [c for c in components() if not c["availability"]]
    assert call["state_topic"] == "mien/desk/call"
    assert (switch["command_topic"], switch["qos"]) == ("mien/desk/enabled/set", 1)


def test_the_diagnostics_that_change_with_every_report_are_off():
    sensors = [c for c in components() if c["platform"] == "sensor"]
    off = {c["name"] for c in sensors if c.get("enabled_by_default") is False}
    assert off == {"Frame rate", "CPU", "Temperature", "Dropped frames"}


def test_every_event_has_one_entity_on_its_topic_and_only_blinks_are_off():
    entities = [c for c in components(moves=("pucker",)) if c["platform"] == "event"]
    listed = [(c["state_topic"], name) for c in entities for name in c["event_types"]]
    kinds = {**EVENT_TYPES, "taught": ["pucker"]}
    assert sorted(listed) == sorted((f"mien/desk/{k}", name) for k in kinds for name in kinds[k])
    assert [c["event_types"] for c in entities if "enabled_by_default" in c] == [["blink"]]


def test_templates_read_only_fields_that_their_topic_has():
    event, state, _, health, call, _ = map(json.loads, examples("events.md", "json"))
    fields = {"state": state, "health": health, "call": call, "settings": values(Tuning(), ())}
    for component in (each for each in components() if "value_template" in each):
        read = set(re.findall(r"value_json\.(?:get\(')?([\w.]+)", component["value_template"]))
        assert read
        assert read <= fields.get(component["state_topic"].rpartition("/")[2], event).keys()


def test_every_number_can_be_stepped_back_to_its_default():
    defaults = values(Tuning(), ())
    numbers = [c for c in components() if c["platform"] == "number"]
    assert numbers
    for number in numbers:
        key = re.search(r"get\('(.+)'\)", number["value_template"])[1]
        steps = (defaults[key] - number["min"]) / number["step"]
        assert steps == pytest.approx(round(steps)), key


def test_a_removed_move_loses_its_entities():
    discovery = Discovery(MqttSettings(), "desk")
    discovery.describe(("pucker",))
    assert discovery.describe()["components"]["taught_event"] == {"platform": "event"}


def test_devices_share_no_id():
    every = [*components("a"), *components("b"), *components("a", prefix="home/mien")]
    assert len({component["unique_id"] for component in every}) == len(every)
    topic = Discovery(MqttSettings(prefix="home/mien", discovery_prefix="ha"), "a").topic
    assert topic == "ha/device/home_mien_a/config"


def test_the_manuals_yaml_names_an_entity_that_exists():
    named = yaml.safe_load(examples("home-assistant.md", "yaml")[0])["triggers"][0]["entity_id"]
    assert named in {f"{c['platform']}.mien_desk_{c['name'].lower()}" for c in components()}
