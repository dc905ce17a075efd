"""All the numbers by which an identity is judged, and what they make of a fit with a profile.

A "share" is of the profile's usual weight in an hour, and a "factor" multiplies its novelty threshold.
"""

import cython

from edge_runtime.capture.frames import NANOSECONDS
from edge_runtime.compiling.types import bint, i64
from edge_runtime.model.profile import Fit
from edge_runtime.tokens.layout import KIND_BITS, Field, Kind, family

# Families that the firmware fixes, whatever the device is made to do.
STACK = [family(Field.IP_HEADER, kind) for kind in Kind if kind != Kind.DHCP] + [
    family(field, kind)
    for kind, fields in {
        Kind.SYN: (Field.WINDOW, Field.SIGNATURE, Field.DETAIL_1),
        Kind.DHCP: (Field.SIGNATURE, Field.DETAIL_1, Field.DETAIL_2, Field.HOSTNAME),
        Kind.CLIENT_HELLO: (Field.SIGNATURE,),
        Kind.NTP: (Field.OPENING,),
        Kind.EAPOL: (Field.OPENING,),
    }.items()
    for field in fields
]
# Families that tell one product from another on the same chip, and that its units share.
TALK = [
    *(family(Field.WORD_LIST, kind) for kind in (Kind.DNS, Kind.CLIENT_HELLO)),
    *(family(Field.LENGTH, kind) for kind in Kind if Kind.TCP_BINARY <= kind <= Kind.UDP_TEXT),
]


@cython.cclass
class Policy:
    network_points: float
    profile_points: float
    """How much each of the two kinds of evidence counts."""
    least_packets: i64
    """Nobody is called a stranger on fewer."""
    enough_packets: i64
    """This many identify a sender even if they show few of its habits, so long as none is new."""
    plenty_packets: i64
    """A sender that still fits nothing after this many has few habits, so little novelty has to do."""
    sure_after: i64
    """From then on at the latest, odd traffic is the device misbehaving and not a mistake of ours."""
    lasting: i64
    enough_share: float
    enough_weight: float
    sure_share: float
    sure_factor: float
    strange_weight: float
    """The least unseen weight that makes a stranger: more than one odd value."""
    expected_share: float
    blatant_factor: float
    unit_novelty: float
    """One unit cannot show which of its values are serial numbers, so another may differ this much."""
    takeover_weight: float
    stable_weight: float
    """A family needs four hours without a surprise to weigh this much."""
    sibling_lead: float
    clear_lead: float
    """One packet gives it at odds of 23 to 1."""
    sure_lead: float
    takeover_lead: float
    """One packet gives at most 5.5 of the network's points."""

    def __init__(self) -> None:
        self.network_points, self.profile_points = 1, 0.1
        self.least_packets, self.enough_packets, self.plenty_packets = 5, 12, 30
        self.sure_after, self.lasting = 300 * NANOSECONDS, 30 * NANOSECONDS
        self.enough_share, self.enough_weight, self.sure_share, self.sure_factor = 0.4, 40, 0.8, 0.6
        self.strange_weight, self.expected_share, self.blatant_factor = 3, 0.6, 2
        self.unit_novelty, self.takeover_weight, self.stable_weight = 0.25, 12, 1.5
        self.sibling_lead, self.clear_lead, self.sure_lead, self.takeover_lead = 0.25, 1, 3, 8

    @cython.ccall
    def fits(self, fit: Fit) -> bint:
        return self._matches_enough(fit) and fit.excess() <= 1

    @cython.cfunc
    def _matches_enough(self, fit: Fit) -> bint:
        return fit.matched_weight() > min(self.enough_share * fit.profile.usual_weight, self.enough_weight)

    @cython.cfunc
    def may_be_same_product(self, fit: Fit) -> bint:
        ports = family(Field.SERVICE)
        if fit.novelty() > self.unit_novelty or 2 * fit.unseen[ports] >= max(fit.present[ports], 1):
            return False
        return _talk_margin(fit) >= 0 and not self.stack_changes(fit)

    @cython.cfunc
    def is_same_product(self, fit: Fit) -> bint:
        """Little contradicts a thin profile, so this needs positive evidence."""
        return self.may_be_same_product(fit) and self._matches_enough(fit) and _talk_margin(fit) > 0

    @cython.cfunc
    def fits_surely(self, fit: Fit) -> bint:
        is_enough: bint = fit.matched_weight() > self.sure_share * fit.profile.usual_weight
        return is_enough and fit.excess() <= self.sure_factor

    @cython.cfunc
    def is_strange(self, fit: Fit) -> bint:
        """Early in a window, the novelty must be more than the usual traffic would still dilute."""
        expected: float = self.expected_share * fit.profile.usual_weight
        factor: float = 1 if fit.unseen_weight > fit.profile.threshold * expected else self.blatant_factor
        return fit.excess() > factor and fit.unseen_weight >= self.strange_weight

    @cython.cfunc
    def is_blatant(self, fit: Fit) -> bint:
        """Whether the traffic is too far from a class to be from a sibling that we mistook for it."""
        return fit.excess() > self.blatant_factor and fit.unseen_weight >= self.strange_weight

    @cython.cfunc
    def is_another_stack(self, own: Fit, has_lasted: bint) -> bint:
        """A simple device shows one change at most. That counts if it lasts, and little else fits."""
        changes = self.stack_changes(own)
        return changes >= 2 or (changes == 1 and has_lasted and own.unseen_weight > own.matched_weight())

    @cython.ccall
    def stack_changes(self, fit: Fit) -> i64:
        """Count the ways in which the firmware itself differs, rather than what it is doing.

        Malware with a raw socket changes every field of one kind of packet, so a kind counts once, unless it
        is DHCP.
        """
        changes: i64 = 0
        kinds: i64 = 0
        each: i64
        for each in STACK:
            kind = each & (1 << KIND_BITS) - 1
            if fit.unseen[each] and fit.profile.weights[each] >= self.stable_weight:
                changes += kind == Kind.DHCP or not kinds >> kind & 1
                kinds |= 1 << kind
        return changes


@cython.cfunc
def _talk_margin(fit: Fit) -> float:
    """The familiar weight of its names and messages' lengths, less twice the unfamiliar."""
    margin: float = 0
    each: i64
    for each in TALK:
        if fit.present[each]:
            margin += fit.profile.weights[each] * (1 - 3.0 * fit.unseen[each] / fit.present[each])
    return margin


POLICY = Policy()
