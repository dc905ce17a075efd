"""Things that happen in the simulated home, as records to mix into its traffic."""

from collections import namedtuple

from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.l2 import Ether

from tests.support.traffic import BY_LABEL, Watched
from toolchain.simulation.home import ROUTER_MAC
from toolchain.simulation.records import MICROSECONDS, Record

Host = namedtuple("Host", "mac address ttl")
LAPTOP = Host("02:00:00:00:00:77", "192.168.1.77", 64)
ROUTER = Host(ROUTER_MAC, "192.168.1.1", 64)


def host(label):
    device = BY_LABEL[label]
    return Host(device.mac, device.address, device.stack.ttl)


def server(address="203.0.113.9"):
    return Host(ROUTER_MAC, address, 52)


def frame(sender, receiver, layers):
    return bytes(
        Ether(src=sender.mac, dst=receiver.mac)
        / IP(src=sender.address, dst=receiver.address, ttl=sender.ttl)
        / layers
    )


def at(home, seconds, frames, every=0.001):
    """Time the frames from so many seconds into the home's traffic."""
    start = home[0].microseconds + int(seconds * MICROSECONDS)
    return [Record(start + int(index * every * MICROSECONDS), each) for index, each in enumerate(frames)]


def refused(client, target, port, source_port=50000, seq=0):
    """A device of the home sends its own stack's SYN."""
    syn = Ether(frame(client, target, TCP(sport=source_port, dport=port, flags="S", seq=seq)))
    for stack in [device.stack for device in BY_LABEL.values() if device.mac == client.mac]:
        syn[IP].tos, syn[IP].flags, syn[TCP].window = stack.tos, "DF" * stack.dont_fragment, stack.syn_window
        syn[TCP].dataofs += len(stack.syn_options) // 4
        syn = syn / stack.syn_options
        del syn[IP].len
    return [
        bytes(syn),
        frame(target, client, TCP(sport=port, dport=source_port, flags="RA")),
    ]


def flood(sender, count=1000, port=123):
    return [frame(sender, server(), UDP(sport=49152, dport=port) / bytes(48))] * count


def watch(model, *parts, cuts=()):
    return Watched(model, sorted((each for part in parts for each in part), key=lambda each: each[0]), cuts)


def news(watched):
    """All events but those that every device has."""
    return [event for event in watched.events if event.type not in ("new_device", "identified")]


def brief(events):
    return [(str(each.type), each.id, each.incident and str(each.incident.cause)) for each in events]
