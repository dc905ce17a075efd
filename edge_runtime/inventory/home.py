"""Telling the owner who has been taken for the home."""

from collections.abc import Iterable

from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.parsing.clock import HOUR

MOST_LISTED = 50
DISOWNING = "If one is not yours: iotid inventory accept --undo ID"


def describe_enrolment(left: int) -> str:
    hours = -(-left // HOUR)
    return f"Devices heard in the next {hours} hour{'s' * (hours != 1)} of traffic are taken for the home."


def describe_home(records: Iterable[DeviceRecord], until: int) -> str:
    home = [
        each.described
        for each in records
        if each.is_at_home and each.first_seen <= until and not each.ignored
    ]
    others = f", and {len(home) - MOST_LISTED:,} more" * (len(home) > MOST_LISTED)
    listed = ", ".join(home[:MOST_LISTED]) or "nobody"
    return f"newcomers are reported from now on. The home is {listed}{others}. {DISOWNING}"
