"""What the pass notes of each packet that a device sent, as bits of `Scan.marks`."""

OPENS = 1
"""A TCP SYN."""
IS_SERVING = 2
ACTS_AS_ROUTER = 4
"""It serves DHCP or DNS, advertises a route, or is a switch's STP or LLDP."""
CHANGES_ADDRESS = 8
TO_GROUP = 16
IS_FIRST = 32
"""Of its connection, as far as the capture shows."""
TWO_WAY = 64
"""The other end answers, at least now and then, and has not refused the connection."""
MID_STREAM = 128
"""Its connection was opened before the capture began."""
ANSWERS = 256
"""It carries no message, or is in mid-stream, and the other end may have opened its connection."""
ECHOES = 512
"""An answer that any stack would give: a reset, an ICMP error or an echo reply."""
PROMPTED = 1024
"""It carries no message, and the other end has sent at least as much."""
OFFLINE = 2048
"""It is meant for the internet, which is down or has only just come back."""
RETRIES = 4096
"""A SYN that waited for the last one to be refused, while nothing came from the internet."""
SEEMS_TO_ROUTE = 8192
"""Its sender passes for the router, as no other has shown itself."""
FROM_COMPUTER = 16384
"""A DHCP request of the kind that phones and computers send."""
