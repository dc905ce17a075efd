import json
from pathlib import Path

import pytest

from edge_runtime.live.service import Service
from edge_runtime.live.signals import Requests
from edge_runtime.pipeline import Pipeline
from tests.support.live import NOW, SECOND, Recorder, Scripted, batch, frames_in, udp
from toolchain.simulation.home import STRANGER


@pytest.fixture
def overloaded(demo, model, capfd):
    """One packet of the stranger in each batch of a flood, from a ring that is always nearly full."""
    own = [frame for frame in frames_in(demo.with_stranger) if frame[6:12].hex(":") == STRANGER.mac][:40]
    source = Scripted(batch([udp()] * 2000 + [frame], NOW + n * SECOND) for n, frame in enumerate(own))
    source.dropped, source.backlog = 7, 0.75
    output = Recorder()
    Service(Path("m/home.tflite"), Pipeline(model), source, Requests(), store=None, outputs=[output]).run()
    output.printed = [json.loads(line) for line in capfd.readouterr().out.splitlines()]
    return output


def test_under_overload_a_quiet_stranger_is_reported_and_the_share_shed_is_told(overloaded):
    assert ("unknown_device", STRANGER.mac) in [(event["type"], event["id"]) for event in overloaded.printed]
    last = overloaded.snapshots[-1]
    assert [device.packets for device in last.devices] == [80_000, 40]
    assert (last.health.packets, last.health.dropped) == (80_040, 7)
    assert last.health.shed > 75_000
    assert f"{last.health.shed:,} shed" in last.health.problems["load"]


def test_outputs_get_each_event_with_its_device_and_snapshots_from_start_to_end(overloaded):
    assert [event.to_json() for event, _ in overloaded.published] == overloaded.printed
    assert all(event.id == device.id for event, device in overloaded.published)
    first, *_, last = overloaded.snapshots
    assert (first.devices, first.health.model, first.health.source) == ((), "home.tflite", "eth9")
    assert last.events == tuple(event for event, _ in overloaded.published)
    flooding = [event.id for event in last.events if event.type == "anomaly"]
    assert set(flooding) == {"02:aa:00:00:00:01"}
    counts = [last.event_counts[kind] for kind in ("new_device", "anomaly", "identity_changed")]
    assert counts == [2, len(flooding), 0]
    assert last.health.problems["recorder"] == "Out of paper."
