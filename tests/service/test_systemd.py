import logging
import socket
import sys
import time
import uuid

import pytest

from mien.service.systemd import LINES_PER_HOUR, Rationing, notify


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has abstract sockets")
def test_an_abstract_socket_that_nobody_reads_never_blocks(monkeypatch):
    name = uuid.uuid4().hex
    monkeypatch.setenv("NOTIFY_SOCKET", f"@{name}")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{name}")
        for _ in range(2000):
            notify("WATCHDOG=1")
        assert systemd.recv(99) == b"WATCHDOG=1"


def test_a_flapping_fault_is_rationed_and_other_lines_are_not(caplog, monkeypatch):
    log = logging.getLogger(uuid.uuid4().hex)
    log.addFilter(Rationing())

    def flap(times):
        for number in range(times):
            log.warning("fault %d", number)

    flap(500)
    log.warning("news")
    assert len(caplog.messages) == LINES_PER_HOUR + 1
    assert "left out" in caplog.messages[-2]
    an_hour_on = time.monotonic() + 3601
    monkeypatch.setattr(time, "monotonic", lambda: an_hour_on)
    flap(1)
    assert caplog.messages[-2:] == ["news", "fault 0"]
