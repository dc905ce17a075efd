import logging
import ssl

import pytest

from edge_runtime.outputs import webhook
from edge_runtime.outputs.base import Delivery
from edge_runtime.outputs.parts import outbox, queued
from edge_runtime.outputs.parts.connections import verifying_context
from edge_runtime.verdicts.events import EventType
from tests.support.outputs import HOSTILE, HOSTILE_AS_SHOWN, Receiver, certificate, device, event, eventually

URL = "http://127.0.0.1:8000/hook/s3cret?key=s3cret"


def send(output, *numbers, kind=EventType.IDENTIFIED):
    for number in numbers:
        output.publish(event(device(number), kind), device(number))


def received(receiver):
    return [int(request.body["id"][-2:], 16) for request in receiver.requests]


def test_an_event_is_posted_with_its_device(start, tmp_path):
    (tmp_path / "url").write_text("http://me:p%40ss@127.0.0.1:8000/héllo there?key=a%20b\n")
    named = device(hostname=HOSTILE)
    with Receiver(8000) as receiver:
        output = start(webhook=str(tmp_path / "url"))
        output.publish(event(named, EventType.ANOMALY, "too many packets"), named)
        (request,) = eventually(lambda: receiver.requests)
    assert request.path == "/h%C3%A9llo%20there?key=a%20b"
    assert request.headers["Authorization"] == "Basic bWU6cEBzcw=="
    assert request.headers["Content-Type"] == "application/json"
    assert request.body == {
        "time": "2023-11-14T22:11:50.000Z",
        "type": "anomaly",
        "id": "20:f8:5e:00:00:01",
        "label": "Aria",
        "severity": "critical",
        "reason": "too many packets",
        "device": {
            "id": "20:f8:5e:00:00:01",
            "status": "known",
            "label": "Aria",
            "name": None,
            "anomalous": False,
            "cause": None,
            "accepted": False,
            "vendor": "Delta Electronics",
            "hostname": HOSTILE_AS_SHOWN,
            "addresses": ["192.168.1.20"],
        },
    }


def test_events_wait_in_order_for_a_receiver_that_is_down(start):
    output = start(webhook=URL)
    send(output, 1, 2, 3)
    assert eventually(output.problem) == "Cannot reach the receiver: connection refused."
    with Receiver(8000) as receiver:
        eventually(lambda: received(receiver) == [1, 2, 3] and output.problem() is None)


@pytest.mark.parametrize(
    ("statuses", "tries"), [([503] * 5 + [429], 7), ([500], 2), ([500] * 4, 4), ([404], 1), ([307], 1)]
)
def test_only_what_may_still_succeed_is_tried_again(start, statuses, tries):
    with Receiver(8000, statuses) as receiver:
        send(start(webhook=URL), 1, 2)
        eventually(lambda: 2 in received(receiver))
    assert received(receiver) == [1] * tries + [2]


def test_a_rejection_is_reported_without_the_url(start, caplog):
    caplog.set_level(logging.DEBUG)
    with Receiver(8000, [404]):
        output = start(webhook=URL)
        send(output, 1)
        assert eventually(output.problem) == "The receiver answered with HTTP status 404."
    assert "s3cret" not in caplog.text


def test_a_silent_receiver_times_out(start, monkeypatch):
    monkeypatch.setattr(webhook, "TIMEOUT", 0.2)
    with Receiver(8000) as receiver:
        receiver.open.clear()
        output = start(webhook=URL)
        send(output, 1)
        assert "no answer in time" in eventually(output.problem)
        receiver.open.set()
        eventually(lambda: output.problem() is None)


def test_a_flood_behind_a_stuck_receiver_keeps_the_alarms(start, monkeypatch, caplog):
    monkeypatch.setattr(outbox, "MAX_WAITING", 5)
    monkeypatch.setattr(logging.getLogger("edge_runtime"), "propagate", True)
    with Receiver(8000) as receiver:
        receiver.open.clear()
        output = start(webhook=URL)
        send(output, 1, kind=EventType.ANOMALY)
        eventually(lambda: receiver.requests)
        send(output, 2, kind=EventType.ANOMALY)
        send(output, 3, kind=EventType.UNKNOWN_DEVICE)
        send(output, *range(4, 100), kind=EventType.NEW_DEVICE)
        assert "events are being lost" in output.problem()
        receiver.open.set()
        eventually(lambda: output.outbox.delivery() == Delivery(delivered=5, overflowed=94))
    assert received(receiver) == [1, 2, 3, 98, 99]
    assert len({line for line in caplog.messages if "dropped new_device" in line}) == 94
    assert output.problem() is None


def test_closing_sends_what_is_queued(start):
    with Receiver(8000) as receiver:
        output = start(webhook=URL)
        send(output, 1, 2, 3)
        output.close()
        assert received(receiver) == [1, 2, 3]


def test_closing_does_not_wait_for_a_stuck_receiver(start, monkeypatch):
    monkeypatch.setattr(queued, "CLOSING_TIME", 0.05)
    with Receiver(8000) as receiver:
        receiver.open.clear()
        output = start(webhook=URL)
        send(output, 1)
        output.close()
        assert output.problem() is None  # It returned before the request timed out.


@pytest.mark.parametrize(
    ("host", "trusted", "problem"),
    [("localhost", True, None), ("localhost", False, "self-signed"), ("127.0.0.1", True, "mismatch")],
)
def test_https_verifies_the_receiver(start, tmp_path, monkeypatch, host, trusted, problem):
    files = certificate(tmp_path)
    monkeypatch.setattr(webhook, "verifying_context", verifying_context.__wrapped__)
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(files[0]))
    with Receiver(8443, tls=files) as receiver:
        output = start(webhook=f"https://{host}:8443/s3cret")
        send(output, 1)
        eventually(lambda: receiver.requests or output.problem())
        assert received(receiver) == ([] if problem else [1])
        if problem:
            assert problem in output.problem()
            assert host not in output.problem()


def test_a_home_made_authority_is_trusted_by_the_rules_that_mqtt_has(start, tmp_path, monkeypatch):
    usual = ssl.create_default_context

    def as_from_python_3_13(**options):
        context = usual(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_from_python_3_13)
    monkeypatch.setattr(webhook, "verifying_context", verifying_context.__wrapped__)
    (tmp_path / "ca").mkdir()
    authority = certificate(tmp_path / "ca", name="Home")
    monkeypatch.setenv("SSL_CERT_FILE", str(authority[0]))
    with Receiver(8443, tls=certificate(tmp_path, signed_by=authority)) as receiver:
        output = start(webhook="https://localhost:8443/")
        send(output, 1)
        eventually(lambda: receiver.requests or output.problem())
        assert (received(receiver), output.problem()) == ([1], None)
