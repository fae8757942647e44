import json
import sys
import time

from mien.publish.terminal import describe, print_event
from tests.support.examples import examples
from tests.support.stand_ins import make_event

SMILE = make_event(17, "happiness", "begin", occluded=("mouth", "chin")).payload()


def test_a_pipe_gets_json_lines(capsys):
    print_event(SMILE)
    assert [json.loads(line) for line in capsys.readouterr().out.splitlines()] == [SMILE]


def test_a_terminal_gets_the_line_in_the_manual(capsys, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        patch.setattr(sys.stdout, "isatty", lambda: True)
        time.tzset()
        print_event(SMILE)
    time.tzset()
    assert capsys.readouterr().out == examples("events.md", "console")[0].partition("\n")[2]


def test_a_payload_cannot_steer_the_terminal():
    assert describe(SMILE | {"device": "a\x1b[2J\nb"}).isprintable()
