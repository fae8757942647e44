from mien.service import health
from mien.service.health import Economy


def reasons(*stretches):
    """The reason at the end of each stretch of (seconds, busy share, temperature)."""
    economy, now, found = Economy(hot=78), 0, []
    for seconds, busy, temperature in stretches:
        for _ in range(seconds):
            reason = economy.update(now := now + 1, busy, temperature)
        found.append(reason)
    return found


def test_a_short_burst_changes_nothing():
    assert reasons((2, 1.0, 50), (1, 0.3, 50), (2, 1.0, None)) == ["off"] * 3


def test_slow_lasts_until_there_is_time_to_spare_for_a_minute():
    stretches = (5, 0.95, 50), (300, 0.6, 50), (50, 0.2, 50), (15, 0.2, 50)
    assert reasons(*stretches) == ["slow", "slow", "slow", "off"]


def test_hot_lasts_until_the_board_has_cooled():
    assert reasons((1, 0.1, 77), (1, 0.1, 78), (1, 0.1, 72), (1, 0.1, 69)) == [
        "off",
        "hot",
        "hot",
        "off",
    ]


def test_a_machine_without_a_thermometer(monkeypatch, tmp_path):
    monkeypatch.setattr(health, "THERMOMETER", tmp_path / "absent")
    assert health.read_temperature() is None
