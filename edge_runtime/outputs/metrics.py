"""Prometheus metrics, worked out from the latest snapshot at each scrape."""

from collections.abc import Callable, Iterator, Mapping

from prometheus_client import CollectorRegistry, ProcessCollector, make_wsgi_app
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.outputs.base import Delivery, Snapshot
from edge_runtime.outputs.parts.server import Server
from edge_runtime.outputs.parts.shortlist import residents
from edge_runtime.outputs.registry import OutputSettings
from edge_runtime.text import printable
from edge_runtime.verdicts.events import Event, EventType

SECOND = 10**9
INFO_LABELS = "id", "status", "label", "vendor", "name"

Family = type[CounterMetricFamily] | type[GaugeMetricFamily]
PER_DEVICE: list[tuple[Family, str, str, Callable[[DeviceRecord], float]]] = [
    (CounterMetricFamily, "packets", "Its own packets.", lambda d: d.packets),
    (CounterMetricFamily, "flagged_packets", "Those unlike its class.", lambda d: d.flagged_packets),
    (GaugeMetricFamily, "anomalous", "Whether it is misbehaving.", lambda d: d.anomalous),
    (GaugeMetricFamily, "confidence_ratio", "Confidence in its label.", lambda d: d.confidence),
    (GaugeMetricFamily, "last_seen_timestamp_seconds", "Its latest packet.", lambda d: d.last_seen / SECOND),
]


class Metrics:
    name = "metrics"

    def __init__(self, settings: OutputSettings) -> None:
        self._snapshot: Snapshot | None = None
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        self._server = Server(self.name, settings.metrics or "", make_wsgi_app(registry))

    def publish(self, event: Event, device: DeviceRecord | None) -> None:
        """The snapshot counts the events."""

    def update(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def problem(self) -> str | None:
        return self._server.problem()

    def close(self) -> None:
        self._server.close()

    def collect(self) -> Iterator[Metric]:
        if snapshot := self._snapshot:
            yield from _service(snapshot)
            yield from _deliveries(snapshot.health.deliveries)
            yield from _devices(residents(snapshot.devices))


def _service(snapshot: Snapshot) -> Iterator[Metric]:
    health = snapshot.health
    info = GaugeMetricFamily("iotid_info", "The input and the model.", labels=["source", "model"])
    info.add_metric([printable(health.source), printable(health.model or "")], 1)
    yield info
    yield GaugeMetricFamily("iotid_link_up", "Whether the interface is up.", health.link_up)
    yield GaugeMetricFamily(
        "iotid_last_update_timestamp_seconds", "When the capture loop last reported.", snapshot.time / SECOND
    )
    yield CounterMetricFamily("iotid_packets", "Packets that reached the service.", health.packets)
    yield CounterMetricFamily("iotid_dropped_packets", "Packets that the kernel dropped.", health.dropped)
    yield CounterMetricFamily("iotid_shed_packets", "Packets counted but not scored.", health.shed)
    yield CounterMetricFamily(
        "iotid_turned_away_packets", "Shed packets whose sender was not let in.", health.turned_away
    )
    yield GaugeMetricFamily("iotid_held_packets", "Packets that wait for their sender's entry.", health.held)
    yield CounterMetricFamily("iotid_withheld_events", "Repeats of a flapping verdict.", health.withheld)
    yield GaugeMetricFamily(
        "iotid_anomalous_devices",
        "Known devices that are misbehaving.",
        snapshot.anomalous,
    )

    # Every type and status is there from the start, or `increase()` would miss the first of each.
    events = {str(kind): snapshot.event_counts.get(kind, 0) for kind in EventType}
    yield _by(
        "status", snapshot.status_counts, GaugeMetricFamily, "iotid_devices", "Devices in the inventory."
    )
    yield _by("type", events, CounterMetricFamily, "iotid_events", "Events since the service started.")
    failing = dict.fromkeys(health.problems, 1)
    yield _by("part", failing, GaugeMetricFamily, "iotid_problem", "A part that is failing now.")


def _deliveries(deliveries: Mapping[str, Delivery]) -> Iterator[Metric]:
    waiting = {name: each.waiting for name, each in deliveries.items()}
    yield _by("output", waiting, GaugeMetricFamily, "iotid_waiting_events", "Events not yet delivered.")
    delivered = {name: each.delivered for name, each in deliveries.items()}
    yield _by("output", delivered, CounterMetricFamily, "iotid_delivered_events", "Events delivered.")
    dropped = CounterMetricFamily("iotid_dropped_events", "Events given up.", labels=["output", "cause"])
    for name, each in deliveries.items():
        dropped.add_metric([name, "overflow"], each.overflowed)
        dropped.add_metric([name, "refused"], each.refused)
    yield dropped


def _devices(devices: list[DeviceRecord]) -> Iterator[Metric]:
    # No hostname: a device could make a new series with each DHCP request.
    info = GaugeMetricFamily("iotid_device_info", "What it is.", labels=INFO_LABELS)
    for device in devices:
        info.add_metric([printable(getattr(device, label) or "") for label in INFO_LABELS], 1)
    yield info
    for family, name, description, value in PER_DEVICE:
        values = {device.id: value(device) for device in devices}
        yield _by("id", values, family, f"iotid_device_{name}", description)


def _by(label: str, values: Mapping[str, float], family: Family, name: str, description: str) -> Metric:
    metric = family(name, description, labels=[label])
    for key, value in values.items():
        metric.add_metric([key], value)
    return metric
