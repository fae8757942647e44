"""amqtt's broker, with one fault mended. Needs the `demo` extra."""

from __future__ import annotations

from amqtt.broker import Broker
from amqtt.session import Session


class DemoBroker(Broker):
    """A client gets the retained messages of its own subscriptions alone.

    amqtt 0.12 sends a client that logs in those of everybody's subscriptions. If anybody
    subscribes or leaves meanwhile, its loop over them fails and that client is never answered.
    """

    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Session
    ) -> None:
        subscribers = self._subscriptions.get(subscription[0], [])
        if any(subscriber is session for subscriber, _ in subscribers):
            await super()._publish_retained_messages_for_subscription(subscription, session)
