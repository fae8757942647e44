import itertools
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mien.publish.outbox import Letter, Outbox


class Wire:
    def __init__(self):
        self.sent = []

    def __call__(self, topic, payload, retain, qos):
        self.sent.append(payload)
        return len(self.sent)


def test_a_full_queue_drops_its_oldest():
    outbox, wire = Outbox(capacity=3, max_age=5, window=10), Wire()
    for payload in "abcde":
        outbox.add(Letter("t", payload), now=0)
    outbox.send(wire, now=1)
    assert (wire.sent, outbox.dropped) == (list("cde"), 2)


def test_a_full_queue_does_not_swallow_online():
    outbox, wire = Outbox(capacity=1, max_age=5, window=1), Wire()
    outbox.add(Letter("t", "nod"), now=0)
    outbox.retain("status", "online")
    outbox.send(wire, now=0)
    assert wire.sent == ["online", "nod"]


def test_an_unacknowledged_event_is_sent_again_only_while_fresh():
    outbox, wire = Outbox(capacity=9, max_age=5, window=9), Wire()
    outbox.add(Letter("t", "old"), now=0)
    outbox.add(Letter("t", "new"), now=3)
    outbox.send(wire, now=3)
    assert outbox.deadline == 5
    outbox.take_back()
    outbox.send(wire, now=6)
    assert (wire.sent, outbox.dropped) == (["old", "new", "new"], 1)


@pytest.mark.parametrize(("now", "sent"), [(4, "call f"), (10, "call"), (61, "")])
def test_a_call_waits_its_own_time_is_not_pushed_out_and_shields_nothing(now, sent):
    outbox, wire = Outbox(capacity=1, max_age=5, window=9), Wire()
    for letter in (Letter("t", "a"), Letter("t", "call", wait=60), *(Letter("t", x) for x in "ef")):
        outbox.add(letter, now=0)
    outbox.send(wire, now)
    assert (wire.sent, outbox.dropped) == (sent.split(), 4 - len(sent.split()))


def test_a_call_that_may_not_have_arrived_is_sent_again():
    outbox, wire = Outbox(capacity=9, max_age=5, window=9, qos=1), Wire()
    outbox.add(Letter("t", "nod"), now=0)
    outbox.add(Letter("t", "call", wait=60), now=0)
    for now in (0, 30):
        outbox.send(wire, now)
        outbox.take_back()
    assert wire.sent == ["nod", "call", "call"]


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

    def publish(topic, payload, retain, qos):
        assert now - born[int(payload)] <= 2.5
        on_the_wire.append((next(numbers), int(payload)))
        return on_the_wire[-1][0]

    for step in steps:
        if step == "add":
            outbox.add(Letter("t", str(len(born))), now)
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


STEPS = ["happen", "happen", "happen", "send", "release", "acknowledge", "lose", "wait"]


def test_a_subscriber_sees_an_episode_from_begin_to_end_or_not_at_all():
    for chance in map(random.Random, range(500)):
        follow(chance.choices(STEPS, k=80), capacity=chance.randint(1, 5))


def follow(steps, capacity):
    outbox, now, numbers = Outbox(capacity, max_age=1.5, window=1), 0, itertools.count()
    story = ((str(n), phase) for n in itertools.count() for phase in ("begin", "apex", "end"))
    on_the_wire, heard, phase = {}, [], "end"

    def publish(topic, payload, retain, qos):
        on_the_wire[number := next(numbers)] = tuple(payload.split())
        return number

    def take(step):
        nonlocal now, phase
        if step == "happen":
            episode, phase = next(story)
            outbox.add(Letter("t", f"{episode} {phase}", episode, phase), now)
        elif step == "send":
            outbox.send(publish, now)
        elif step in ("release", "acknowledge"):
            for number, event in on_the_wire.items():
                outbox.release(number)
                heard.extend([event] if event else [])
                on_the_wire[number] = None
                if step == "acknowledge":
                    outbox.acknowledge(number)
        elif step == "lose":
            on_the_wire.clear()
            outbox.take_back()
        else:
            now += 1

    for step in steps:
        take(step)
    while phase != "end" or not outbox.empty:
        for step in ["happen"] * (phase != "end") + ["send", "acknowledge"]:
            take(step)
    for _, parts in itertools.groupby(heard, lambda event: event[0]):
        assert re.fullmatch("begin( apex)?( end)+", " ".join(part for _, part in parts))
