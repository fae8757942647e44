import json
import signal

from mien.cli import main
from mien.publish.loopback import free_port
from tests.support.brokers import Subscriber
from tests.support.commands import read_until, started
from tests.support.stand_ins import make_event


def publish_nod(client, device, seq):
    payload = make_event(seq, device=device).payload()
    client.publish(f"mien/{device}/gesture", json.dumps(payload))
    return payload


def test_all_devices_past_junk_and_a_restart_of_the_broker_until_ctrl_c(broker):
    with started("watch", "--mqtt", broker.url) as watch:
        read_until(watch.stderr, "watching")
        with Subscriber(broker, "unused") as client:
            for junk in (b"\xff", "[]", "{}", '{"time": 1}', "[" * 5000):
                client.publish("mien/desk/gesture", junk)
            sent = [publish_nod(client, "desk", 1), publish_nod(client, "hall", 2)]
            assert [json.loads(watch.stdout.readline()) for _ in sent] == sent
        broker.kill()
        broker.start()
        told = read_until(watch.stderr, "watching")
        with Subscriber(broker, "unused") as client:
            assert publish_nod(client, "desk", 3) == json.loads(watch.stdout.readline())
        watch.send_signal(signal.SIGINT)
        assert (watch.wait(30), watch.stderr.read()) == (130, "")
    assert sum("not an event" in line for line in told) == 5


def test_one_device_until_the_pipe_closes(broker):
    with (
        started("watch", "--mqtt", broker.url, "--device", "hall") as watch,
        Subscriber(broker, "unused") as client,
    ):
        read_until(watch.stderr, "watching")
        publish_nod(client, "desk", 1)
        assert publish_nod(client, "hall", 2) == json.loads(watch.stdout.readline())
        watch.stdout.close()
        publish_nod(client, "hall", 3)
        assert (watch.wait(30), watch.stderr.read()) == (141, "")


def test_no_broker_is_one_line(capsys):
    assert main(["watch", "--mqtt", f"mqtt://127.0.0.1:{free_port()}"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "refused the connection" in line
