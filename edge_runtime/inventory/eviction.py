"""Choosing the entries that the inventory can do without."""

from collections.abc import Sequence

from edge_runtime.inventory.records import DAY, DeviceRecord
from edge_runtime.parsing.senders import MAX_SENDERS
from edge_runtime.verdicts.events import Status

MAX_DEVICES = MAX_SENDERS
MAX_PROTECTED = MAX_DEVICES * 3 // 4
"""Less than all, so that made-up senders which pass for known devices leave room for a stranger."""
NEWEST = 128
"""These latest to join are kept too, so that each has time to earn a verdict."""
JUDGED_GRACE = 7 * DAY
"""A sender with a verdict outlasts one without by this much silence."""
PASSING_STAY, PASSING_SILENCE, LASTING_SILENCE = 2 * DAY, 3 * DAY, 30 * DAY


def has_expired(record: DeviceRecord, now: int) -> bool:
    """For a randomised MAC. One that was only passing expires sooner than one that stayed.

    A self-taught one counts as staying, since it would come back as a stranger.
    """
    passing = record.last_seen - record.first_seen <= PASSING_STAY and not record.is_self_taught
    is_kept = record.is_owners or record.history.routes
    return not is_kept and now - record.last_seen > (PASSING_SILENCE if passing else LASTING_SILENCE)


def surplus(records: Sequence[DeviceRecord], limit: int) -> list[DeviceRecord]:
    """Return the least likely to matter of some records in order of joining, so that the rest fit."""
    familiar = [record for record in records if record.is_at_home or record.status is Status.ROUTER]
    familiar.sort(key=lambda record: record.first_seen - record.last_seen)
    protected = {record.id for record in (*familiar[:MAX_PROTECTED], *records[-NEWEST:])}
    others = [record for record in records if record.id not in protected and not record.is_owners]
    others.sort(key=lambda record: record.last_seen + JUDGED_GRACE * (record.status is not Status.UNDECIDED))
    return others[: max(len(records) - limit, 0)]
