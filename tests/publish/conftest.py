from tests.support.brokers import broker, idle_broker, mosquitto  # noqa: F401
