"""A unit's profile as the inventory keeps it: compressed JSON."""

import json
import zlib
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Learnt:
    label: str | None
    """The class that it started from, if any."""
    unit: dict[str, Any]
    """What `UnitProfile.stored` gives."""

    @property
    def has_settled_alone(self) -> bool:
        """Also if it was given a class later."""
        return bool(self.unit["limits"])

    def to_bytes(self) -> bytes:
        return zlib.compress(json.dumps(vars(self), separators=(",", ":")).encode())

    @classmethod
    def from_bytes(cls, body: bytes) -> Self | None:
        """None if it is damaged, as zlib's checksum shows. The unit is then learnt again."""
        try:
            return cls(**json.loads(zlib.decompress(body)))
        except (zlib.error, TypeError, ValueError):
            return None
