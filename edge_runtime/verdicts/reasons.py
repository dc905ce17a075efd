"""Saying in plain words, and as fields, what the packets behind an incident were doing."""

from collections import Counter
from dataclasses import replace

from edge_runtime.capture.frames import NANOSECONDS
from edge_runtime.verdicts.events import Cause, EventType, Incident
from edge_runtime.verdicts.findings import Figures, Outage, RecentPacket
from edge_runtime.verdicts.measures import (
    CONNECTIONS,
    FORGED,
    MISFITS,
    NEW_PORTS,
    PEERS,
    RELAYED,
    TO_NEW_PORTS,
)

SCANNED_TARGETS = 8
"""A flood of connections that is spread over so many hosts or ports, with few for each, is a scan."""


def describe_incident(figures: Figures, since: int, addresses: dict[int, str]) -> Incident:
    """`addresses` spells some of the recent packets' peers."""
    measure, count, limit, packets, recent = figures
    incident = Incident(measure.cause, since, "", count, limit, measure.unit, packets)
    if measure is FORGED:
        return replace(incident, reason=f"sent {count:,} packets from other hosts' addresses, with no answer")
    if measure is RELAYED:
        return replace(
            incident, reason=f"acts as a router, and has forwarded {count:,} of other hosts' packets"
        )
    recent = _behind(figures)
    # The later half is the attack alone, without the normal packets before it.
    later = recent[len(recent) // 2 :]
    rate = _rate(later, least=count / measure.seconds)
    if measure is CONNECTIONS:
        later = [each for each in later if each.opens] or later
    port, uses = Counter(each.port for each in later).most_common(1)[0]
    port_of_most = None if measure.name == NEW_PORTS.name or 2 * uses < len(later) else port
    peer, visits = Counter(each.peer for each in later).most_common(1)[0]
    is_spread = len({(each.peer, each.port) for each in later if each.opens}) >= max(
        SCANNED_TARGETS, len(later) // 2
    )

    why = f"over its limit of {limit:,} {measure.unit}"
    if 2 * sum(each.new_port for each in later) > len(later):
        why = f"never seen in training, and {why}"
    return replace(
        incident,
        cause=Cause.SCAN if is_spread and measure.cause is Cause.FLOOD else measure.cause,
        reason=f"{rate} {_targets(figures, recent, port_of_most)}; {why}",
        port=port_of_most or None,
        peer=addresses.get(peer) if 2 * visits > len(later) else None,
    )


def describe_recovery(quiet_minutes: int, incident: Incident | None) -> str:
    calm = f"within its usual limits for {quiet_minutes} minutes"
    return (
        f"{calm}; it had reached {incident.count:,} {incident.unit}" if incident and incident.count else calm
    )


def describe_outage(outage: Outage, nanoseconds: int) -> str:
    """`nanoseconds` is how long it has lasted."""
    if outage.type is EventType.OUTAGE:
        return (
            f"{outage.failing_devices:,} devices keep trying to connect, and nothing comes from the internet"
        )
    minutes = max(round(nanoseconds / NANOSECONDS / 60), 1)
    return f"the internet is back, after about {minutes:,} minute{'s' * (minutes != 1)}"


def _behind(figures: Figures) -> list[RecentPacket]:
    """Choose the recent packets that count towards the measure."""
    measure, last = figures.measure, figures.recent[-1]
    recent = [each for each in figures.recent if last.clock - each.clock < measure.seconds * NANOSECONDS]
    if measure in (NEW_PORTS, TO_NEW_PORTS):
        return [each for each in recent if each.new_port] or recent
    if measure is MISFITS or (measure is PEERS and last.misfit):
        return [each for each in recent if each.misfit] or recent
    return recent


def _rate(packets: list[RecentPacket], least: float) -> str:
    seconds = max((packets[-1].clock - packets[0].clock) / NANOSECONDS, 1e-3)
    per_second = max(sum(each.weight for each in packets[1:]) / seconds, least)
    return f"{per_second:,.0f} packets/s" if per_second >= 2 else f"{per_second * 60:,.1f} packets/min"


def _targets(figures: Figures, recent: list[RecentPacket], port: int | None) -> str:
    """`recent` may hold only the end of the period, so what passed the limit is told by its own count."""
    name, count = figures.measure.name, figures.peak
    if port is None:
        ports = count if name == NEW_PORTS.name else len({each.port for each in recent})
        where = f"to {ports:,} ports on"
    else:
        recent = [each for each in recent if each.port == port]
        where = (
            "to" if not port else f"from its port {port} to" if recent[-1].serving else f"to port {port} on"
        )
    hosts = len({each.peer for each in recent})
    if name == PEERS.name and hosts < count:
        return f"to {count:,} hosts" + ("" if where == "to" else f", lately {where} {hosts:,} of them")
    return f"{where} {hosts:,} host{'s' * (hosts != 1)}"
