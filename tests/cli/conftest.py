import pytest

from tests.support.brokers import broker, idle_broker, mosquitto  # noqa: F401


@pytest.fixture(autouse=True)
def own_state(monkeypatch, tmp_path):
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path))
