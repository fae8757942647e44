"""One face's switches, and what decides whether one that closes is reported or is a miss."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

from mien.events import ACTIONS, GESTURES, POSTURES, SWINGS, Finding
from mien.recognise.switches.switch import RELEASE, Meter, State, Switch, confidence, to_share
from mien.tuning import Tuning


class Switchboard:
    """`doubt` says why a switch that has closed is not meant, or gives "". `was_facing` says
    whether the face was at a time. `cooling` holds when each switch last fired, and outlasts a
    visit. `misses` gathers each switch's name, reason and reach, for whoever takes them.
    """

    def __init__(
        self,
        tuning: Tuning,
        cooling: dict[str, float],
        doubt: Callable[[Switch, float], str],
        was_facing: Callable[[float], bool],
    ) -> None:
        self.held: tuple[str, ...] = ()
        self.misses: list[tuple[str, str, float]] = []
        self.deadline = math.inf  # before which `update` has nothing to do
        self.is_asleep = False  # a sleeper turns over, and a lid flickers
        self._cooling, self._doubt, self._was_facing = cooling, doubt, was_facing
        self._switches: dict[str, Switch] = {}
        self._findings: list[Finding] = []
        self._armed_at = -math.inf
        self.retune(tuning)

    def __getitem__(self, name: str) -> Switch:
        return self._switches[name]

    def retune(self, tuning: Tuning, moves: Iterable[str] = ()) -> None:
        """A held switch that is turned off or removed is let go at the next update."""
        self._tuning, before = tuning, self._switches
        names = (*GESTURES, *ACTIONS, *moves)
        self._switches = {name: before.get(name) or Switch(name, tuning) for name in names}
        for switch in self._switches.values():
            switch.retune(tuning)
        for name, switch in before.items():
            if switch.is_closed and not (name in self._switches and switch.enabled):
                self._enter(switch, State.SPENT)
        self.deadline = -math.inf

    def set(self, name: str, t: float, level: float | None, pace: float = 1.0) -> None:
        """`level` is None while it cannot be seen. `pace` is the share of the time that counts
        towards the hold; 0 starts the count again.
        """
        switch = self._switches[name]
        switch.set(t, level, pace)
        if switch.state is State.OPEN:
            return
        if level is None and not switch.is_closed:
            switch.fault = "covered"
            self._open(switch, t)
        elif level is not None and level < RELEASE * switch.threshold:
            self._open(switch, t)
        self.deadline = min(self.deadline, switch.deadline)

    def pulse(self, name: str, t: float, began_at: float, confidence: float) -> None:
        """Report a nod, shake or blink, if it may be. These have a shape in time, and no level."""
        switch = self._switches[name]
        switch.began_at, switch.peak = began_at, switch.threshold
        self._report(switch, t, confidence)

    def miss(self, name: str, reason: str, reach: float) -> None:
        if name != "blink" and self._switches[name].enabled:
            self.misses.append((name, reason, round(reach, 2)))

    def update(self, t: float) -> list[Finding]:
        if t < self.deadline:
            return []
        self.deadline = math.inf
        for switch in self._switches.values():
            if t >= switch.deadline:
                self._expire(switch, t)
            # One that is in doubt is judged again when its level is next set.
            if switch.deadline > t:
                self.deadline = min(self.deadline, switch.deadline)
        return self._take_findings()

    def release(self) -> list[Finding]:
        """Let go of what is held, since the face is lost or may be another."""
        for switch in self._switches.values():
            self._enter(switch, State.SPENT if switch.is_closed else State.OPEN)
        return self._take_findings()

    def meters(self) -> dict[str, Meter]:
        return {
            name: Meter(to_share(switch.level), switch.threshold, name in self.held)
            for name, switch in self._switches.items()
            if name not in (*SWINGS, "blink")
        }

    def _expire(self, switch: Switch, t: float) -> None:
        if switch.state is not State.COUNTING:
            if switch.state is State.DEFERRED:
                self._miss(switch, "covered" if switch.level is None else "too long")
            self._enter(switch, State.SPENT)
        elif fault := self._doubt(switch, t):
            switch.fault = fault
        elif switch.limit is not None:
            switch.state, switch.closed_at = State.DEFERRED, t
        else:
            switch.closed_at = t
            is_reported = self._report(switch, t, confidence(switch.peak / switch.threshold))
            self._enter(switch, State.HELD if is_reported else State.SPENT)

    def _open(self, switch: Switch, t: float) -> None:
        if switch.state is State.DEFERRED:
            if fault := self._doubt(switch, t):
                self._miss(switch, fault)
            else:
                self._report(switch, t, confidence(switch.peak / switch.threshold))
        elif not switch.is_closed and t - switch.began_at > max(switch.hold / 2, 0.1):
            is_slowed = switch.is_taught and 0 < switch.pace < 1 and switch.fault == "too short"
            self._miss(switch, "in talk" if is_slowed else switch.fault)
        self._enter(switch, State.OPEN)

    def _report(self, switch: Switch, t: float, confidence: float) -> bool:
        if refusal := self._refusal(switch, t):
            self._miss(switch, refusal)
            return False
        if switch.name == self._tuning.arming.gesture:
            self._armed_at = t
        if switch.enabled:
            self._cooling[switch.name] = t
            self._add(Finding(switch.name, confidence, "begin" if switch.is_taught else None))
        return switch.enabled

    def _refusal(self, switch: Switch, t: float) -> str:
        name, arming = switch.name, self._tuning.arming
        is_call = name == self._tuning.call.gesture
        if self.is_asleep and (name == "long_blink" or (name in POSTURES and not is_call)):
            return "asleep"
        must_face = self._tuning.gestures.only_facing and name not in POSTURES and not is_call
        if must_face and not self._was_facing(switch.began_at):
            return "not facing"
        if t - self._cooling.get(name, -math.inf) < switch.cooldown:
            return "cooling down"
        must_arm = arming.gesture not in (None, name) and not is_call
        if must_arm and t - self._armed_at > arming.seconds:
            return "not armed"
        return ""

    def _miss(self, switch: Switch, reason: str) -> None:
        self.miss(switch.name, reason, switch.peak / switch.threshold)

    def _enter(self, switch: Switch, state: State) -> None:
        if switch.state is State.HELD:
            self.held = tuple(name for name in self.held if name != switch.name)
            if switch.is_taught:
                self._add(Finding(switch.name, confidence(switch.peak / switch.threshold), "end"))
        switch.state = state
        if state is State.HELD:
            self.held += (switch.name,)

    def _add(self, finding: Finding) -> None:
        self._findings.append(finding)
        self.deadline = -math.inf

    def _take_findings(self) -> list[Finding]:
        findings, self._findings = self._findings, []
        return findings
