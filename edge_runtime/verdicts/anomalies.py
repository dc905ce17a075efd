"""The detectors that watch one sender, with one set of limits."""

import cython

from edge_runtime.compiling.types import bint, i64
from edge_runtime.connections.marks import ANSWERS, OFFLINE, PROMPTED
from edge_runtime.model.profile import FITS, MISFITS_CLASS, Profile
from edge_runtime.verdicts.detectors.flood import FloodDetector
from edge_runtime.verdicts.detectors.scan import ScanDetector
from edge_runtime.verdicts.detectors.unfamiliar import UnfamiliarDetector
from edge_runtime.verdicts.incident import IncidentState
from edge_runtime.verdicts.meters import Meter
from edge_runtime.verdicts.sightings import Sighting


@cython.cclass
class AnomalyDetector:
    """Follows one sender for as long as it keeps one label, or has none."""

    _flood: FloodDetector
    _scan: ScanDetector
    _unfamiliar: UnfamiliarDetector | None

    def __init__(self, limits: dict[str, int], has_profile: bint, is_self_taught: bint) -> None:
        self._unfamiliar = UnfamiliarDetector(limits) if has_profile else None
        self._flood = FloodDetector(limits, has_profile, is_self_taught)
        self._scan = ScanDetector(limits, has_profile)

    def meters(self) -> list[Meter]:
        found = [self._flood.packets, self._flood.connections, self._scan.hosts, self._scan.ports]
        if self._unfamiliar is not None:
            found += [self._unfamiliar.to_new_ports, self._unfamiliar.misfits]
        return found

    @cython.cfunc
    @cython.inline
    def observe(self, seen: Sighting, profile: Profile, incident: IncidentState) -> bint:
        """Return whether the packet misfits the profile, or is part of a flood."""
        comparison: i64 = FITS
        if self._unfamiliar is not None and not seen.marks & ANSWERS:
            comparison = seen.compared_with(profile)
            if comparison == MISFITS_CLASS and seen.marks & PROMPTED:
                comparison = FITS
        seen.comparison = comparison
        is_flooding = self._flood.observe(seen, comparison, incident)
        self._scan.observe(seen, comparison, incident)
        if comparison == FITS or seen.marks & OFFLINE or self._unfamiliar is None:
            return is_flooding
        self._unfamiliar.observe(seen, comparison, incident)
        return True
