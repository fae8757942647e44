"""What can be seen without Home Assistant. tools.service.home_assistant asks the real one."""

import json
import re

import yaml

from mien.events import EVENT_TYPES
from mien.publish.home_assistant import discovery
from mien.settings.mqtt import MqttSettings
from tests.support.examples import examples


def components(device="desk", **settings):
    return discovery(MqttSettings(**settings), device)[1]["components"].values()


def test_every_event_has_an_entity_on_its_topic():
    listed = {c["state_topic"]: c["event_types"] for c in components() if c["platform"] == "event"}
    assert listed == {f"mien/desk/{kind}": list(names) for kind, names in EVENT_TYPES.items()}


def test_templates_read_only_fields_that_their_topic_has():
    payloads = map(json.loads, examples("events.md", "json"))
    fields = dict(zip(("expression", "state", "health"), payloads, strict=True))
    templated = [component for component in components() if "value_template" in component]
    assert len(templated) == 10
    for component in templated:
        read = set(re.findall(r"value_json\.(\w+)", component["value_template"]))
        assert read and read <= fields[component["state_topic"].rpartition("/")[2]].keys()


def test_devices_share_no_id():
    every = [*components("a"), *components("b"), *components("a", prefix="home/mien")]
    assert len({component["unique_id"] for component in every}) == len(every)
    topic, _ = discovery(MqttSettings(prefix="home/mien", discovery_prefix="ha"), "a")
    assert topic == "ha/device/home_mien_a/config"


def test_the_manuals_yaml_names_entities_that_exist():
    automation, recorder = map(yaml.safe_load, examples("home-assistant.md", "yaml"))
    named = {automation["triggers"][0]["entity_id"], *recorder["recorder"]["exclude"]["entities"]}
    assert named <= {f"{c['platform']}.mien_desk_{c['name'].lower()}" for c in components()}
