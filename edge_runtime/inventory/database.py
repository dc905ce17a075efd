"""The inventory's SQLite file. `docs/inventory.md` describes the schema.

It keeps SQLite's rollback journal: unlike a write-ahead log, that can be read on a full disk and
without the right to write to the folder.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass, field
from pathlib import Path

from edge_runtime.errors import InventoryError
from edge_runtime.inventory.bodies import Bodies
from edge_runtime.inventory.files import close_to_others, create_private
from edge_runtime.inventory.orders import Action, Order
from edge_runtime.inventory.records import DeviceRecord
from edge_runtime.inventory.rows import (
    BAD_ROW,
    DEVICE_COLUMNS,
    device_row,
    event_row,
    message_row,
    to_device,
    to_event,
    to_message,
)
from edge_runtime.inventory.undelivered import Message
from edge_runtime.verdicts.events import INTERNET, Event, EventType

APPLICATION_ID = int.from_bytes(b"IoTd")
MAX_EVENTS = 10_000
"""Events are pruned by number, not by age, so that a wrong clock cannot erase them."""

# Entry n takes a file from version n to n + 1. Add entries; never change one.
MIGRATIONS = [
    [
        f"PRAGMA application_id = {APPLICATION_ID}",
        """CREATE TABLE devices (
            id TEXT PRIMARY KEY, vendor TEXT, hostname TEXT, addresses TEXT NOT NULL,
            status TEXT NOT NULL, label TEXT, best_guess TEXT, confidence REAL NOT NULL,
            anomalous INTEGER NOT NULL, first_seen INTEGER NOT NULL, last_seen INTEGER NOT NULL,
            packets INTEGER NOT NULL, flagged_packets INTEGER NOT NULL
        ) WITHOUT ROWID""",
        """CREATE TABLE events (
            number INTEGER PRIMARY KEY, time INTEGER NOT NULL, type TEXT NOT NULL, id TEXT NOT NULL,
            label TEXT, reason TEXT
        )""",
    ],
    [
        "ALTER TABLE devices ADD COLUMN name TEXT",
        "ALTER TABLE devices ADD COLUMN ignored INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE devices ADD COLUMN accepted INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE devices ADD COLUMN history TEXT NOT NULL DEFAULT '{}'",
        "CREATE TABLE orders (action TEXT NOT NULL, id TEXT NOT NULL, name TEXT, time INTEGER NOT NULL)",
    ],
    [
        """CREATE TABLE undelivered (
            output TEXT, number INTEGER, type TEXT NOT NULL, id TEXT NOT NULL, body TEXT NOT NULL,
            PRIMARY KEY (output, number)
        ) WITHOUT ROWID""",
    ],
    ["ALTER TABLE events ADD COLUMN incident TEXT"],
    [
        "ALTER TABLE orders ADD COLUMN shown TEXT",
        "CREATE TABLE learnt (id TEXT, part TEXT, body BLOB NOT NULL, PRIMARY KEY (id, part)) WITHOUT ROWID",
        "CREATE TABLE enrolment (remaining INTEGER NOT NULL)",
        "INSERT INTO enrolment VALUES (0)",
    ],
]
VERSION = len(MIGRATIONS)
ORDERS_SINCE, UNDELIVERED_SINCE, PRIVATE_SINCE, LEARNT_SINCE = 2, 3, 3, 5
_REPLACE = (
    f"REPLACE INTO devices ({', '.join(DEVICE_COLUMNS)}) VALUES ({', '.join('?' * len(DEVICE_COLUMNS))})"
)
_WAYS_OUT = {
    sqlite3.SQLITE_READONLY: " Use sudo, or be the service's user.",
    sqlite3.SQLITE_BUSY: " Try again.",
}


class DamagedInventory(InventoryError):
    """SQLite cannot use it, and trying again will not help."""


@dataclass(frozen=True)
class Contents:
    devices: tuple[DeviceRecord, ...] = ()
    events: tuple[Event, ...] = ()
    """Oldest first."""
    undelivered: tuple[Message, ...] = ()
    outage_since: int | None = None
    """When the outage began, if its end has not been seen."""
    enrolment_left: int = 0
    learnt: Bodies = field(default_factory=dict)


@dataclass(frozen=True)
class Changes:
    devices: Iterable[DeviceRecord] = ()
    forgotten: Iterable[str] = ()
    events: Iterable[Event] = ()
    obeyed: Iterable[Order] = ()
    queued: Iterable[Message] = ()
    unqueued: Iterable[Message] = ()
    learnt: Bodies = field(default_factory=dict)
    unlearnt: Iterable[tuple[str, str]] = ()
    enrolment_left: int | None = None


def read_inventory(path: Path, *, events: int = MAX_EVENTS, learnt: bool = False) -> Contents:
    # Not read-only: after a crash, the first to open the file rolls the unfinished write back.
    with _transaction(path, "DEFERRED") as database:
        if not (version := _version(database, path)):
            return Contents()
        # SQLite notices a damaged page only when it reads it.
        if database.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise DamagedInventory(f"{path}: the inventory is damaged.")
        devices = database.execute("SELECT * FROM devices ORDER BY first_seen, id")
        latest = database.execute("SELECT * FROM events ORDER BY number DESC LIMIT ?", (events,))
        found = tuple(map(to_device, devices))
        names = {each: device.name for device in found for each in device.history.former_ids}
        names |= {device.id: device.name for device in found}
        waiting = []
        if version >= UNDELIVERED_SINCE:
            waiting = database.execute("SELECT * FROM undelivered ORDER BY output, number").fetchall()
        past = tuple(to_event(row, names) for row in latest)[::-1]
        kind, time = database.execute(
            "SELECT type, time, max(number) FROM events WHERE id = ?", (INTERNET,)
        ).fetchone()[:2]
        outage_since = int(time) if kind == EventType.OUTAGE else None
        left, bodies = 0, {}
        if version >= LEARNT_SINCE:
            left = int(database.execute("SELECT coalesce(max(remaining), 0) FROM enrolment").fetchone()[0])
            query = "SELECT id, part, CAST(body AS BLOB) FROM learnt JOIN devices USING (id) WHERE ?"
            bodies = {(id, part): body for id, part, body in database.execute(query, (learnt,))}
        return Contents(found, past, tuple(map(to_message, waiting)), outage_since, left, bodies)


def read_orders(path: Path) -> list[Order]:
    """Those that the service has yet to carry out."""
    with _transaction(path, "DEFERRED") as database:
        return _orders(database) if _version(database, path) >= ORDERS_SINCE else []


def give_order(path: Path, order: Order) -> None:
    with _transaction(path, "IMMEDIATE") as database:
        _migrate(database, path)
        database.execute("INSERT INTO orders VALUES (?, ?, ?, ?, ?)", astuple(order))
        _carry_out(database, order)


def write_inventory(path: Path, changes: Changes) -> None:
    """Apply all of the changes or none, to a file that is made if need be."""
    create_private(path)
    with _transaction(path, "IMMEDIATE") as database:
        _migrate(database, path)
        database.executemany("DELETE FROM devices WHERE id = ?", ((each,) for each in changes.forgotten))
        database.executemany(_REPLACE, map(device_row, changes.devices))
        database.executemany(
            "INSERT INTO events (time, type, id, label, reason, incident) VALUES (?, ?, ?, ?, ?, ?)",
            map(event_row, changes.events),
        )
        database.execute(
            "DELETE FROM events WHERE number <= (SELECT max(number) FROM events) - ?", (MAX_EVENTS,)
        )
        database.executemany(
            "DELETE FROM undelivered WHERE output = ? AND number = ?",
            ((each.output, each.number) for each in changes.unqueued),
        )
        database.executemany(
            "REPLACE INTO undelivered VALUES (?, ?, ?, ?, ?)", map(message_row, changes.queued)
        )
        database.executemany("DELETE FROM learnt WHERE id = ? AND part = ?", changes.unlearnt)
        database.executemany(
            "REPLACE INTO learnt VALUES (?, ?, ?)", ((*key, body) for key, body in changes.learnt.items())
        )
        if changes.enrolment_left is not None:
            database.execute("UPDATE enrolment SET remaining = ?", (changes.enrolment_left,))
        database.executemany("DELETE FROM orders WHERE time = ?", ((order.time,) for order in changes.obeyed))
        for order in _orders(database):  # The rows just written know nothing of these.
            _carry_out(database, order)


def _migrate(database: sqlite3.Connection, path: Path) -> None:
    if (found := _version(database, path)) < PRIVATE_SINCE:
        close_to_others(path)
    for version in range(found, VERSION):
        for statement in (*MIGRATIONS[version], f"PRAGMA user_version = {version + 1}"):
            database.execute(statement)


def _orders(database: sqlite3.Connection) -> list[Order]:
    return [
        Order(Action(action), *rest)
        for action, *rest in database.execute("SELECT * FROM orders ORDER BY rowid")
    ]


def _carry_out(database: sqlite3.Connection, order: Order) -> None:
    ids = {order.id}
    for row in database.execute("SELECT * FROM devices WHERE id = ?", (order.id,)).fetchall():
        ids.update((before := to_device(row)).ids)
        if (device := order.carry_out(before)) is not None:
            database.execute(_REPLACE, device_row(device))
    if order.action is Action.FORGET:
        database.execute("DELETE FROM devices WHERE id = ?", (order.id,))
        for table in ("events", "undelivered", "learnt"):
            database.executemany(f"DELETE FROM {table} WHERE id = ?", zip(ids))


@contextmanager
def _transaction(path: Path, locking: str) -> Iterator[sqlite3.Connection]:
    address = f"{path.absolute().as_uri()}?mode=rw"
    try:
        with closing(sqlite3.connect(address, uri=True, isolation_level=None)) as database:
            # Deleting the journal is the commit, and only EXTRA syncs the folder after that.
            database.execute("PRAGMA synchronous = EXTRA")
            # What is forgotten must not linger in a free page, where salvage would find it.
            database.execute("PRAGMA secure_delete = ON")
            database.execute(f"BEGIN {locking}")
            yield database
            database.execute("COMMIT")
    except BAD_ROW as error:
        raise DamagedInventory(f"{path}: the inventory is damaged ({error}).") from None
    except sqlite3.DatabaseError as error:
        # The low byte is the primary result code. Text that is not UTF-8 is reported without a code.
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        # The statements are constants, so a plain error means a table or a column that is not there.
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise DamagedInventory(f"{path}: the inventory is damaged ({error}).") from None
        raise InventoryError(f"{path}: {error}.{_WAYS_OUT.get(code, '')}") from None


def _version(database: sqlite3.Connection, path: Path) -> int:
    """Zero for an empty file, which is what a crash during the first write leaves."""
    application, version, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != APPLICATION_ID and (tables or version):
        raise InventoryError(f"{path}: another program's database, not an inventory. Choose another folder.")
    if version > VERSION:
        raise InventoryError(
            f"{path}: written by a newer iotid (schema {version}; this one reads up to {VERSION}). "
            "Upgrade iotid."
        )
    return version
