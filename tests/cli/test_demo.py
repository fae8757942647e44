import json

from tests.support.brokers import validate
from tests.support.commands import started


def test_the_subscriber_receives_the_sample_smile():
    with started("demo") as demo:
        printed, told = demo.communicate(timeout=600)
    assert demo.returncode == 0, told
    events = [validate(json.loads(line), "event") for line in printed.splitlines()]
    expressions = [(e["event_type"], e["phase"]) for e in events if e["kind"] == "expression"]
    assert expressions == [("happiness", phase) for phase in ("begin", "apex", "end")]
    assert (events[0]["event_type"], events[-1]["event_type"]) == ("face_found", "face_lost")
    assert all(line.startswith("mien: ") for line in told.splitlines()), told
