import dataclasses
import re
import socket
from operator import attrgetter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mien import SwitchSettings
from mien.errors import MienError
from mien.package import shipped
from mien.settings import Settings, load, reader
from mien.settings.mqtt import check_name, parse_url, to_name
from mien.validation import keys, show
from tests.support.examples import DOCS, examples

KEYS = list(keys(Settings))
SHIPPED = (shipped.folder("systemd") / "mien.toml").read_text()
TYPED = """# café
device = "desk"
[mqtt]
username = "zoë"
[camera]
fps = 15
[expressions]
disabled = ["fear"]
"""


@pytest.fixture(autouse=True)
def no_passwords_about(monkeypatch):
    monkeypatch.delenv("MIEN_MQTT_PASSWORD", raising=False)
    monkeypatch.delenv("CREDENTIALS_DIRECTORY", raising=False)


@pytest.fixture
def loads(tmp_path):
    def write_and_load(content):
        path = tmp_path / "mien.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path)

    return write_and_load


def test_the_shipped_file_changes_nothing(loads):
    assert loads(SHIPPED) == load(None) == Settings()


def test_the_file_that_0_2_0_installed_follows_the_defaults_until_a_line_is_uncommented(loads):
    installed = (Path(__file__).parents[1] / "released/0.2.0/mien.toml").read_text()
    assert loads(installed) == Settings()
    as_before = loads(re.sub(r"(?m)^#(?=wink_hold|long_blink_on_reopening)", "", installed))
    assert as_before.switch("wink_left").hold == 0.25
    assert not as_before.actions.long_blink_on_reopening


def test_the_shipped_file_shows_every_setting_with_its_default(loads):
    uncommented = re.sub(r"(?m)^#(?=\w+ = |\[)", "", SHIPPED).replace("mqtt://l", "mqtts://l")
    loaded, defaults, tables = loads(uncommented), Settings(), {"switches", "taught.moves"}
    assert all(reader._line_of(key, uncommented) for key in set(KEYS) - tables)
    for key in set(KEYS) - {"device", "mqtt.url"} - tables:
        default = attrgetter(key)(defaults)
        assert default is None or attrgetter(key)(loaded) == default, key
    assert loaded.switches == {"wink_left": defaults.switch("wink_left")}
    assert loaded.taught.moves == {"pucker": SwitchSettings()}


def test_the_manual_has_every_setting_with_its_default_and_limits():
    rows = re.findall(
        r"(?m)^\| `([a-z][\w.]+)` \| (.*?) \| (.*?) \|", (DOCS / "settings.md").read_text()
    )
    wanted = {*KEYS, *keys(SwitchSettings, "switches.NAME.")} - {"switches"}
    assert sorted(key for key, *_ in rows) == sorted(wanted)
    for key, default, accepts in (row for row in rows if row[0] not in ("device", "taught.moves")):
        section, *_, name = key.split(".")
        kind = SwitchSettings if section == "switches" else getattr(Settings(), section)
        field = next(f for f in dataclasses.fields(kind) if f.name == name)
        assert field.default is None or default == f"`{show(field.default)}`", key
        if "limits" in field.metadata and not key.endswith("_zones"):
            assert accepts == "{} to {}".format(*field.metadata["limits"]), key


@pytest.mark.parametrize("page", ["settings.md", "home-assistant.md"])
def test_the_manuals_examples_load(loads, page):
    hosts = {loads(example).mqtt.broker.host for example in examples(page, "toml")}
    assert hosts and "localhost" not in hosts


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_file_as_notepad_saves_it(loads, encoding, line_end):
    loaded = loads(TYPED.replace("\n", line_end).encode(encoding))
    assert (loaded.device, loaded.mqtt.username) == ("desk", "zoë")
    assert (loaded.camera.fps, loaded.expressions.disabled) == (15.0, ("fear",))


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("[expressions]\n\nsensitivty = 1", "line 3: expressions.sensitivty is not a setting; did"),
        ("[Expresions]", "did you mean [expressions]?"),
        ("sensitivity = 0.7", "did you mean sensitivity under [expressions]?"),
        ('[mqtt]\ndevice = "a"', "did you mean device above the first [section]?"),
        ('[mqtt]\nuser = "a"', "did you mean username?"),
        ('[mqtt]\nhost = "a"', 'did you mean url? It takes all of "mqtt://HOST:PORT"'),
        ("[mqtt]\nport = 1883", "did you mean url?"),
        ("[face]\nMax-Faces = 2", "did you mean max_faces?"),
        ("[service]\nxyz = 1", "the ones there are"),
        ('mqtt = "mqtt://a"', "mqtt is a section; write [mqtt]"),
        ("[expressions]\nsensitivity = 70", "must be from 0 to 1, not 70"),
        ("[expressions]\nsensitivity = nan", "must be from 0 to 1"),
        ('[expressions]\nsensitivity = "0.7"', 'must be a number without quotes, not "0.7"'),
        ("[expressions]\nsensitivity = 0,7", "write a number like 0.5"),
        ('[expressions]\ndisabled = ["happy"]', 'did you mean "happiness"?'),
        ('[expressions]\ndisabled = "fear"', "a list in [square brackets]"),
        ('[expressions]\nrecogniser = "Rules"', 'did you mean "rules"?'),
        ("[face]\nmax_faces = true", "must be a whole number, not true"),
        ("[face]\nmax_faces = 1.5", "must be a whole number"),
        ("[face]\nmirrored = 1", "must be true or false"),
        ("[face]\nmirrored = True", "in lower case"),
        ("[camera]\nrotation = 45", "must be one of 0, 90, 180, 270"),
        ("[camera]\nrotation = -90", "did you mean 270?"),
        ("[switches.nod]\ncooldwn = 1", "line 2: switches.nod.cooldwn is not a setting; did you"),
        ("[switches.wink]", 'did you mean "wink_left"?'),
        ("[switches]\nnod = false", "switches.nod is a section"),
        ('[preview]\ntoken = "short"', "line 2: preview.token needs 16 or more"),
        ('[preview]\nhost = "0.0.0.0"', "preview.token must be set"),
        ("[camera]\nrotation = false", "must be one of"),
        ("[gestures]\nhold = 2s", "without its unit"),
        ("device = desk", 'put text in "quotes"'),
        ("device = \u201cdesk\u201d", "straight quotes"),
        ('device =\u00a0"desk"', "invisible character"),
        ('device: "desk"', "write = instead of :"),
        ("device =", "give it a value"),
        ('device = "a"\ndevice = "b"', "appears twice"),
        ('```toml\ndevice = "a"\n```', "remove the ``` lines"),
        ('device = "Küche / #1"', 'try "Kuche-1"'),
        ('device = ""', "must be 1 to 64"),
        ('[face]\nasset_folder = "C:\\Users\\me"', "'single quotes'"),
        ('[face]\nasset_folder = "C:\\temp"', "'single quotes'"),
        ('[mqtt]\nurl = "192.168.1.10"', "must start with mqtt://"),
        ('[mqtt]\nprefix = "a/#"', "mqtt.prefix must be"),
        ('[mqtt]\nca_file = "ca.crt"', "start it with mqtts://"),
        ('[mqtt]\npassword = "x"', "without mqtt.username"),
        (TYPED.encode("cp1252"), "save it again with the UTF-8 encoding"),
        ("#" * 300_000, "over 256 KB"),
        ("device = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_mistake_names_the_file_and_the_cure(loads, tmp_path, content, told):
    with pytest.raises(MienError) as caught:
        loads(content)
    assert str(caught.value).startswith(str(tmp_path / "mien.toml"))
    assert told in str(caught.value)


@pytest.mark.parametrize(
    "line",
    [
        "password = 12345",
        "password = x12345",
        'password = "12345',
        'pasword = "12345"',
        'url = "http://pi:12345@host"',
        'url = "mqtt://pi:12345@host:port"',
        'url = ["mqtt://pi:12345@host"]',
    ],
)
def test_no_mistake_quotes_a_password(loads, line):
    with pytest.raises(MienError) as caught:
        loads(f"[mqtt]\n{line}")
    assert "12345" not in str(caught.value)


def test_a_missing_file_or_a_folder(tmp_path):
    for path in (tmp_path / "absent.toml", tmp_path):
        with pytest.raises(MienError, match="cannot be read"):
            load(path)


def test_relative_paths_start_in_the_files_folder(loads, tmp_path):
    assert loads('[expressions]\nmodel = "mine"').expressions.model == tmp_path / "mine"
    assert loads('[expressions]\nmodel = ""').expressions.model is None


def test_where_the_password_comes_from(loads, tmp_path, monkeypatch):
    def password(text=""):
        loaded = loads(f'[mqtt]\nusername = "pi"\n{text}')
        assert "secret" not in f"{loaded} {loaded.mqtt.broker} {loaded.mqtt.broker!r}"
        return loaded.mqtt.broker.password

    (tmp_path / "mqtt-password").write_text("\n")
    assert password() is None
    (tmp_path / "mqtt-password").write_bytes(b"\xef\xbb\xbfsecret beside \r\n")
    assert password() == "secret beside "
    (tmp_path / "unit").mkdir()
    (tmp_path / "unit" / "mqtt-password").write_text("secret credential\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path / "unit"))
    assert password() == "secret credential"
    monkeypatch.setenv("MIEN_MQTT_PASSWORD", "secret variable")
    assert password() == "secret variable"
    assert password('password = "secret key"') == "secret key"
    assert password('password = "secret key"\nurl = "mqtt://a:secret%20url@b"') == "secret url"


@pytest.mark.parametrize("place", ["key", "file", "credential", "variable"])
@pytest.mark.parametrize(
    ("url", "is_sent"),
    [
        ("mqtts://Broker.lan:8883", True),
        ("mqtt://other", False),
        ("mqtts://other", False),
        ("mqtts://pi@other", False),
        ("mqtts://broker.lan:8884", False),
        ("mqtt://broker.lan:8883", False),
    ],
)
def test_a_stored_password_goes_only_to_its_own_broker(tmp_path, monkeypatch, place, url, is_sent):
    file = tmp_path / "mien.toml"
    key = 'password = "secret"' * (place == "key")
    file.write_text(f'[mqtt]\nurl = "mqtts://broker.lan"\nusername = "pi"\n{key}')
    if place == "variable":
        monkeypatch.setenv("MIEN_MQTT_PASSWORD", "secret")
    elif place != "key":
        (tmp_path / "mqtt-password").write_text("secret")
    if place == "credential":
        monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert load(file, url=url).mqtt.broker.password == ("secret" if is_sent else None)


def test_without_a_stored_broker_the_variable_is_for_the_one_named(monkeypatch):
    monkeypatch.setenv("MIEN_MQTT_PASSWORD", "secret")
    assert load(url="mqtt://pi@other").mqtt.broker.password == "secret"


@pytest.mark.parametrize(
    ("url", "reached"),
    [
        ("mqtt://Broker.lan/", "mqtt://broker.lan:1883"),
        (" MQTTS://broker.lan", "mqtts://broker.lan:8883"),
        ("mqtt://a:b@c@[::1]:1884", "mqtt://[::1]:1884"),
    ],
)
def test_urls(url, reached):
    assert str(parse_url(url)) == reached


@pytest.mark.parametrize("rest", ["", "a b", "a:0", "a:99999", "a:x", "[::1", "a..b", "a/topic"])
def test_bad_urls(rest):
    with pytest.raises(ValueError, match=r"^must"):
        parse_url(f"mqtt://{rest}")


def test_the_device_is_named_after_the_host(monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "Zoë's laptop.local")
    assert Settings().device == "Zoe-s-laptop"


seeded = settings(
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


@seeded
@given(st.text())
def test_a_suggested_name_is_always_accepted(text):
    check_name(to_name(text))


scalars = st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=8)


@seeded
@given(st.sampled_from(KEYS), scalars | st.lists(scalars, max_size=2))
def test_any_value_loads_or_is_refused_by_its_key(loads, key, value):
    try:
        loads(f"{key} = {show(value)}")
    except MienError as error:
        assert key in str(error)
        assert "\n" not in str(error)
