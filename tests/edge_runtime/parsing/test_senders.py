from edge_runtime.intake import Intake
from edge_runtime.parsing.senders import MAX_SENDERS
from tests.support.live import ACK, NOW, SECOND, SOMEONE, batch, tcp, udp

PUBLIC = "203.0.113.9"


def columns(intake, frames):
    traffic = intake.take(batch(frames, NOW + 60 * SECOND))
    sender = intake.senders[SOMEONE]
    counts = sender.packets, sender.forwarded, sender.is_router, sender.first_time, sender.last_time
    rows = traffic.tokens.rows[traffic.tokens.row]
    return counts, rows.tolist(), traffic.clock.tolist(), traffic.marks.tolist()


def test_a_sender_inherits_nothing_with_a_forgotten_ones_slot():
    intake, before = Intake(), SOMEONE + 1
    ports = 40001, 9999  # Connections outlast their senders.
    intake.take(
        batch([udp(before, b"a last message", ports=ports), *[udp(before, ports=ports, source=PUBLIC)] * 3])
    )
    slot = intake.senders[before].slot
    assert intake.senders[before].is_router
    intake.forget(before)
    frames = [tcp(SOMEONE, ACK), udp(source=PUBLIC), udp()]
    assert columns(intake, frames) == columns(Intake(), frames)
    assert intake.senders[SOMEONE].slot == slot


def test_a_full_table_counts_each_sender_apart_and_has_room_again_for_those_it_forgets():
    intake, keys = Intake(), [SOMEONE + (number << 8) for number in range(MAX_SENDERS + 2)]
    intake.take(batch([udp(key) for key in keys]))
    for key in keys[:2]:
        intake.forget(key)
    traffic = intake.take(batch([udp(key) for key in reversed(keys)]))
    assert traffic.sender.tolist() == keys[:1:-1]
    assert [intake.senders[key].packets for key in keys[2:]] == [2] * (MAX_SENDERS - 2) + [1, 1]
    assert intake.skipped == {"too_many_senders": 4}
