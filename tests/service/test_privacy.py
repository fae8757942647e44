import pytest

from mien.service.privacy import PrivacySwitch, state_folder


def test_it_starts_on_and_keeps_its_position(tmp_path):
    folder = tmp_path / "new"
    assert PrivacySwitch(folder).enabled
    for position in (False, True):
        PrivacySwitch(folder).set(position)
        assert PrivacySwitch(folder).enabled is position


@pytest.mark.parametrize("left_by_a_power_cut", [b"", b"O", b"\0\0\0"])
def test_a_damaged_file_is_off(tmp_path, left_by_a_power_cut):
    (tmp_path / "enabled").write_bytes(left_by_a_power_cut)
    assert not PrivacySwitch(tmp_path).enabled


def test_off_works_where_it_cannot_be_stored(tmp_path, caplog):
    (tmp_path / "file").touch()
    switch = PrivacySwitch(tmp_path / "file")
    switch.set(False)
    assert not switch.enabled
    assert "will not keep this position" in caplog.text


def test_a_units_switch_follows_it_through_a_new_name(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    assert state_folder("desk") == tmp_path / "mien" / "desk"
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path))
    assert state_folder("desk") == state_folder("hall") == tmp_path
