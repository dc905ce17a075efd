from dataclasses import replace

import numpy as np
import pytest

from edge_runtime.inventory.bodies import samples_in
from edge_runtime.inventory.database import read_inventory
from edge_runtime.inventory.row_sample import SLOTS, RowSample
from edge_runtime.parsing.ids import key_of
from edge_runtime.tokens.layout import ROW_WIDTH, Field
from tests.support.hours import PHONE, PLUG, RESIDENTS, hours_of
from tests.support.scenes import at, flood, host
from toolchain.simulation.home import STRANGER


def added(sample, lengths, *, service=1, step=1):
    rows = np.zeros((len(lengths), ROW_WIDTH), np.uint32)
    rows[:, Field.SERVICE], rows[:, Field.LENGTH] = service, lengths
    ones = np.ones(len(rows), np.int64)
    return sample.added(rows, np.array(lengths, np.uint64), ones, step * ones)


def stored(home):
    return samples_in(read_inventory(home.file, learnt=True).learnt)


@pytest.mark.parametrize("minutes", [5, 33, 700, 2000])
def test_every_packet_is_counted_however_wide_the_slots_have_become(minutes):
    sample = RowSample.empty(2)
    for _ in range(minutes // 5):
        sample = added(sample, [1, 2, 3, 4, 1])
    assert sample.counts.sum(axis=1).tolist() == [minutes // 5 * each for each in (2, 1, 1, 1)]


def test_a_rare_row_outlasts_the_slots_and_a_stream_of_new_ones():
    sample = added(RowSample.empty(2), [7], service=67)
    sample = added(sample, range(1, 5000), step=30).trimmed(50)
    assert sample.counts.shape == (50, SLOTS)
    assert sample.rows[0, Field.SERVICE] == 67
    assert sample.rows[1:, Field.LENGTH].min() > 4940


def test_a_damaged_sample_is_none_wherever_it_is_cut_or_changed():
    body = added(RowSample.empty(2), [1, 2]).to_bytes()
    for place in range(0, len(body), 3):
        assert RowSample.from_bytes(body[:place]) is None
        changed = RowSample.from_bytes(body[:place] + bytes([body[place] ^ 1]) + body[place + 1 :])
        assert changed is None or changed.rows[:, Field.LENGTH].tolist() == [1, 2]


def test_only_the_home_is_sampled_and_a_forgotten_device_takes_its_sample_along(taught):
    taught.hear(hours_of([STRANGER], 100))
    assert stored(taught).keys() == {key_of(each.mac) for each in RESIDENTS}
    taught.say("forget", PLUG)
    assert key_of(PLUG.mac) not in stored(taught)


@pytest.mark.parametrize("batch", [50, 10_000])
def test_an_attack_is_not_sampled_nor_its_packets_before_the_alarm(taught, batch):
    before = stored(taught)[key_of(PLUG.mac)]
    usual = hours_of([PLUG], 100)
    taught.hear(usual + at(usual[-1:], 1, flood(host(PLUG.label), port=4444)), batch)
    after = stored(taught)[key_of(PLUG.mac)]
    assert set(after.rows[:, Field.SERVICE]) == set(before.rows[:, Field.SERVICE])


def test_a_sample_follows_a_new_mac(taught):
    rotated, before = replace(PHONE, mac="0a:00:00:00:00:09"), stored(taught)[key_of(PHONE.mac)]
    taught.hear(hours_of([rotated], 100))
    assert len(stored(taught)[key_of(rotated.mac)].rows) >= len(before.rows)


def test_a_sample_carries_its_classs_limits_into_the_next_model(fresh, model):
    fresh.model = replace(
        model, habits=tuple(replace(each, limits=each.limits | {"packets": 3000}) for each in model.habits)
    )
    fresh.hear(hours_of([PLUG], 0))
    assert stored(fresh)[key_of(PLUG.mac)].peaks[0] == 1000
