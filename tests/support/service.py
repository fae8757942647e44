"""The service on a thread, with a stand-in camera and sensor."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

from mien.service.feed import Feed
from mien.service.loop import Service
from mien.settings import Settings
from mien.settings.mqtt import MqttSettings
from tests.support.brokers import eventually
from tests.support.stand_ins import SmilingSensor, Socket

VISIT = ["face_found", "happiness begin", "happiness end", "face_lost"]


@contextmanager
def running(url, camera=None, page=None, state=None, sections=None, sensor=None, **mqtt_settings):
    device = SimpleNamespace(
        camera=camera or Socket(), sensor=sensor or SmilingSensor(), printed=[]
    )
    settings = Settings(device="desk", mqtt=MqttSettings(url, **mqtt_settings), **sections or {})
    source = Feed(device.camera.open)
    service = Service(settings, source, device.sensor, device.printed.append, state)
    if page:
        service.attach(page)
    device.service = service
    with ThreadPoolExecutor(1) as pool:
        device.outcome = pool.submit(service.run)
        try:
            yield device
        finally:
            service.stop()
        device.outcome.result()


def names(subscriber):
    return [f"{e['event_type']} {e.get('phase', '')}".strip() for e in subscriber.events()]


def health_with(subscriber, **wanted):
    def matching():
        report = subscriber.last("mien/desk/health")
        return wanted.items() <= report.items() and report

    return eventually(matching)
