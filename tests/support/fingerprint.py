"""A digest of all that the pass finds in some captures. It runs as a script wherever iotid is installed."""

import json
import sys
import zlib
from pathlib import Path

from edge_runtime.compiling import use_compiled
from edge_runtime.intake import Intake, supported_frames


def _digest(path, token_format):
    intake, found = Intake(token_format=token_format), []
    intake.connections.on_end = found.append
    for traffic in map(intake.take, supported_frames(path)):
        tokens = traffic.tokens
        columns = (
            tokens.rows,
            tokens.keys,
            tokens.row,
            traffic.number,
            traffic.clock,
            traffic.weight,
            traffic.marks,
        )
        found.append([zlib.crc32(column.tobytes()) for column in columns])
        found += [(int(each.news), each.position, each.slot, each.amount) for each in traffic.scan.notices]
    intake.connections.end_all()
    found += [(each.id, each.packets, each.forwarded, each.is_router) for each in intake.senders.values()]
    return [intake.packets, zlib.crc32(repr((found, intake.skipped)).encode())]


def fingerprint(paths):
    return [_digest(path, token_format) for path in paths for token_format in (1, 2)]


if __name__ == "__main__":
    print(json.dumps({"compiled": use_compiled() is None, "found": fingerprint(map(Path, sys.argv[1:]))}))
