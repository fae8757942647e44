import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from mien.publish.outbox import Outbox


class Wire:
    def __init__(self):
        self.sent = []

    def __call__(self, topic, payload, retain):
        self.sent.append(payload)
        return len(self.sent)


def test_a_full_queue_drops_its_oldest():
    outbox, wire = Outbox(capacity=3, max_age=5, window=10), Wire()
    for payload in "abcde":
        outbox.add("t", payload, now=0)
    outbox.send(wire, now=1)
    assert (wire.sent, outbox.dropped) == (list("cde"), 2)


def test_a_full_queue_does_not_swallow_online():
    outbox, wire = Outbox(capacity=1, max_age=5, window=1), Wire()
    outbox.add("t", "nod", now=0)
    outbox.retain("status", "online")
    outbox.send(wire, now=0)
    assert wire.sent == ["online", "nod"]


def test_an_unacknowledged_event_is_sent_again_only_while_fresh():
    outbox, wire = Outbox(capacity=9, max_age=5, window=9), Wire()
    outbox.add("t", "old", now=0)
    outbox.add("t", "new", now=3)
    outbox.send(wire, now=3)
    assert not outbox.overdue(4.9)
    assert outbox.overdue(5.1)
    outbox.take_back()
    outbox.send(wire, now=6)
    assert (wire.sent, outbox.dropped) == (["old", "new", "new"], 1)


def test_a_retained_topic_skips_to_its_newest_payload():
    outbox, wire = Outbox(capacity=9, max_age=5, window=1), Wire()
    for payload in "abc":
        outbox.retain("state", payload)
        outbox.send(wire, now=0)
    outbox.acknowledge(1)
    outbox.send(wire, now=0)
    assert wire.sent == ["a", "c"]


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(["add", "add", "send", "acknowledge", "lose", "wait"]), max_size=80)
)
def test_every_event_is_delivered_in_order_or_counted(steps):
    outbox, now, numbers = Outbox(capacity=4, max_age=2.5, window=3), 0, itertools.count()
    born, on_the_wire, delivered = [], [], []

    def publish(topic, payload, retain):
        assert now - born[int(payload)] <= 2.5
        on_the_wire.append((next(numbers), int(payload)))
        return on_the_wire[-1][0]

    for step in steps:
        if step == "add":
            outbox.add("t", str(len(born)), now)
            born.append(now)
        elif step == "send":
            outbox.send(publish, now)
        elif step == "acknowledge" and on_the_wire:
            number, event = on_the_wire.pop(0)
            outbox.acknowledge(number)
            delivered.append(event)
        elif step == "lose":
            on_the_wire.clear()
            outbox.take_back()
        elif step == "wait":
            now += 1
        assert len(delivered) + outbox.dropped + outbox.pending == len(born)
        assert outbox.pending <= 4 + 3
    assert delivered == sorted(set(delivered))
