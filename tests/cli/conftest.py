from tests.support.brokers import broker, idle_broker  # noqa: F401
