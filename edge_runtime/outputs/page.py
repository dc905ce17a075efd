"""The read-only status page. It has no script, and loads only its own style sheet and icon."""

import time
from pathlib import Path

import bottle

from edge_runtime.inventory.home import describe_enrolment
from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.outputs.base import Snapshot
from edge_runtime.outputs.parts.server import Server
from edge_runtime.outputs.parts.shortlist import busiest, residents
from edge_runtime.outputs.registry import OutputSettings
from edge_runtime.text import printable
from edge_runtime.verdicts.events import Event, EventType, Status, format_time

STATIC = Path(__file__).with_name("static")
REFRESH = 15
STALLED_AFTER = 60.0
MAX_EVENTS = 50
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))
# The words, and the style sheet's name for the colour.
STATUSES = {
    Status.UNKNOWN: ("Unknown", "warn"),
    Status.KNOWN: ("Known", "good"),
    Status.LEARNING: ("Learning", "plain"),
    Status.ROUTER: ("Router", "plain"),
    Status.UNDECIDED: ("Undecided", "plain"),
}
EVENTS = {
    EventType.NEW_DEVICE: ("New device", "plain"),
    EventType.IDENTIFIED: ("Identified", "good"),
    EventType.UNKNOWN_DEVICE: ("Unknown device", "warn"),
    EventType.IDENTITY_CHANGED: ("Identity changed", "bad"),
    EventType.ANOMALY: ("Anomaly", "bad"),
    EventType.RECOVERED: ("Recovered", "good"),
    EventType.OUTAGE: ("Internet down", "warn"),
    EventType.OUTAGE_ENDED: ("Internet back", "good"),
    EventType.HOME_LEARNT: ("Home learnt", "good"),
}


class Page:
    name = "page"

    def __init__(self, settings: OutputSettings) -> None:
        self._snapshot: Snapshot | None = None
        self._updated = time.monotonic()
        self._template = bottle.SimpleTemplate(
            (STATIC / "page.html").read_text(encoding="utf-8"),
            escape_func=lambda text: bottle.html_escape(printable(text)),
        )
        application = bottle.Bottle()
        application.add_hook("after_request", lambda: bottle.response.headers.update(HEADERS))
        application.get("/")(self._render)
        application.get("/<name:re:page[.]css|icon[.]svg>")(lambda name: bottle.static_file(name, STATIC))
        application.default_error_handler = lambda error: error.status_line
        self._server = Server(self.name, settings.page or "", application)

    def publish(self, event: Event, device: DeviceRecord | None) -> None:
        """The snapshot holds the latest events."""

    def update(self, snapshot: Snapshot) -> None:
        self._snapshot, self._updated = snapshot, time.monotonic()

    def problem(self) -> str | None:
        return self._server.problem()

    def close(self) -> None:
        self._server.close()

    def _render(self) -> str:
        snapshot = self._snapshot
        if snapshot is None:
            raise bottle.HTTPResponse("iotid is starting.", 503, Refresh="2")
        problems = dict(snapshot.health.problems)
        if not snapshot.health.link_up:
            problems = {"interface": f"{snapshot.health.source} is down."} | problems
        if (silence := time.monotonic() - self._updated) > STALLED_AFTER:
            problems["service"] = f"No update for {_duration(silence)}. This page is out of date."
        return self._template.render(
            refresh=REFRESH,
            health=snapshot.health,
            problems=problems,
            enrolment=snapshot.health.enrolment_left and describe_enrolment(snapshot.health.enrolment_left),
            counts=snapshot.status_counts,
            anomalous=snapshot.anomalous,
            devices=_listed(snapshot.devices),
            by_id={device.id: device for device in snapshot.devices},
            events=snapshot.events[::-1][:MAX_EVENTS],
            age=lambda moment: _duration((snapshot.time - moment) / 10**9),
            iso=format_time,
            statuses=STATUSES,
            kinds=EVENTS,
        )


def _listed(devices: tuple[DeviceRecord, ...]) -> list[DeviceRecord]:
    """What needs attention comes first."""
    order = list(STATUSES)
    listed = residents(devices) + busiest(devices, Status.UNKNOWN) + busiest(devices, Status.UNDECIDED)
    return sorted(
        listed,
        key=lambda d: (not d.anomalous, order.index(d.status), (d.name or d.label or "").lower(), d.id),
    )


def _duration(seconds: float) -> str:
    return next((f"{seconds // size:.0f} {unit}" for unit, size in UNITS if seconds >= size), "0 s")
