"""What the pass finds that is not one of a device's own packets."""

from enum import IntEnum

import cython

from edge_runtime.compiling.types import i64


class News(IntEnum):
    MINUTE_PASSED = 0
    ROUTES = 1  # The sender forwards packets that other hosts answer.
    ROUTES_AS_A_HOST = 2  # So does this one, though it sends its own packets through a router.
    FORGES = 3
    OUTAGE_BEGAN = 4
    OUTAGE_ENDED = 5


@cython.cclass
class Notice:
    news: i64
    position: i64
    """Of the frame that showed it, among the batch's."""
    slot: i64
    """The sender's, if it is about one."""
    amount: i64
    """Packets, or for an outage the devices that cannot connect."""
    limit: i64

    def __init__(self, news: i64, position: i64, slot: i64 = 0, amount: i64 = 0, limit: i64 = 0) -> None:
        self.news, self.position, self.slot, self.amount, self.limit = news, position, slot, amount, limit
