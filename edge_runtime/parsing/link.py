"""What every link layer yields, whatever its own header looks like."""

from enum import IntEnum

ETHERTYPE_LLC = 0x0001
"""Stands for any IEEE 802.3 frame, whose type field is a length."""
ETHERTYPE_IPV4 = 0x0800
ETHERTYPE_ARP = 0x0806
ETHERTYPE_IPV6 = 0x86DD
ETHERTYPE_EAPOL = 0x888E

MAC_SIZE = 6
MAC_LIMIT = 1 << 48
"""A MAC is its sender's key, and every other key is at least this."""
GROUP_BIT = 1 << 40
BRIDGE_GROUP = 0x0180C2000000
"""IEEE 802.1Q keeps this receiver and the next 255 for what switches tell each other."""
UNTOLD = 0
"""Stands for a MAC that the link does not have. Linux's loopback interface writes it too."""
SOME_GROUP, SOME_HOST = GROUP_BIT, GROUP_BIT << 1
"""Receivers of which only the kind is known."""


class Skip(IntEnum):
    """Why a frame is no device's packet. `docs/captures.md` explains each."""

    TOO_SHORT = 1
    UNSUPPORTED_LINK = 2
    ENCRYPTED_WIFI = 3
    WIFI_MANAGEMENT = 4
    WIFI_FRAGMENT = 5
    BAD_CHECKSUM = 6
    NO_ADDRESS = 7
    REMOTE_HOST = 8
    GROUP_SENDER = 9
    MIRROR_OVERHEAD = 10
    TOO_MANY_SENDERS = 11
    NOT_ASKED_FOR = 12
    FROM_GATEWAY = 13

    @property
    def key(self) -> str:
        return self.name.lower()
