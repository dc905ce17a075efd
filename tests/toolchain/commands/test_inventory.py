import csv
import io
import os
import shutil

import pytest

from edge_runtime.inventory.database import Changes, write_inventory
from edge_runtime.inventory.location import FILE_NAME
from tests.support.live import SOMEONE, dhcp_request, listed, record, udp, write_capture
from tests.support.system import iotid

HOSTILE = b'=1+1,"<b>\x1b[2J\r\n#\xff'
AS_TEXT = '=1+1,"<b>\ufffd[2J\ufffd\ufffd#\ufffd'
SCALE = 0x20F85ECA9152


@pytest.fixture(scope="module")
def state(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd ?#%41 name") / "iotid"
    capture = write_capture(
        folder.with_name("a.pcap"), [dhcp_request(SCALE, HOSTILE), udp(SCALE), udp(SOMEONE)]
    )
    assert iotid("run", demo.model, "-r", capture, "--state", folder).returncode == 0
    return folder


def test_json_has_the_vendor_name_address_and_times(state):
    scale, _ = listed(state)
    assert scale["vendor"].startswith("Delta")
    assert (scale["id"], scale["hostname"], scale["addresses"]) == (
        "20:f8:5e:ca:91:52",
        AS_TEXT,
        ["192.168.1.50"],
    )
    assert (scale["first_seen"], scale["last_seen"]) == (
        "2026-01-05T08:00:00.000Z",
        "2026-01-05T08:00:00.001Z",
    )


def test_the_table_is_found_by_default_and_keeps_a_hostname_as_text(state):
    environment = os.environ | {"XDG_STATE_HOME": str(state.parent), "STATE_DIRECTORY": ""}
    header, scale, _ = iotid("inventory", env=environment).stdout.splitlines()
    assert scale[header.index("HOSTNAME") :].startswith(AS_TEXT)


def test_csv_keeps_a_hostname_from_being_a_formula(state):
    scale, _ = csv.DictReader(io.StringIO(iotid("inventory", "--state", state, "--csv").stdout))
    assert (scale["hostname"], scale["label"], scale["anomalous"]) == (f"'{AS_TEXT}", "", "false")


def test_events_are_listed_in_each_format(state):
    assert [event["type"] for event in listed(state, "--events")] == ["new_device"] * 2
    assert "new_device  20:f8:5e:ca:91:52" in iotid("inventory", "--state", state, "--events").stdout
    assert iotid("inventory", "--state", state, "--events", "--csv").stdout.splitlines()[:2] == [
        "time,type,id,label,reason,name",
        "2026-01-05T08:00:00.000Z,new_device,20:f8:5e:ca:91:52,,,",
    ]


def test_the_folder_is_private(state):
    assert state.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("prepare", "options", "message"),
    [
        (lambda path: None, [], "no inventory here"),
        (lambda path: path.write_text("x" * 5000), [], "damaged"),
        (lambda path: write_inventory(path, Changes([record()])), ["--csv", "--json"], "not both"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(tmp_path, prepare, options, message):
    prepare(tmp_path / FILE_NAME)
    before = list(tmp_path.iterdir())
    result = iotid("inventory", "--state", tmp_path, *options)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, list(tmp_path.iterdir())) == (1, before)
    assert message in line


def test_a_name_shows_in_each_listing_and_then_serves_as_an_id(state, tmp_path):
    state = shutil.copytree(state, tmp_path / "copy")
    assert (
        iotid("inventory", "name", "20F8.5ECA.9152", "=Bathroom", "scale", "--state", state).returncode == 0
    )
    assert listed(state)[0]["name"] == listed(state, "--events")[0]["name"] == "=Bathroom scale"
    assert "'=Bathroom scale" in iotid("inventory", "--state", state, "--csv").stdout
    assert iotid("inventory", "--state", state, "ignore", "=bathroom SCALE").returncode == 0
    assert "=Bathroom scale  undecided, ignored" in iotid("inventory", "--state", state).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("accept 20:f8:5e:ca:91:25", "The nearest: 20:f8:5e:ca:91:52"),
        ("forget 192.168.1.50", "several devices"),
        (f"name 20:f8:5e:ca:91:52 {'x' * 101}", "over the limit"),
    ],
)
def test_an_order_that_cannot_be_followed_changes_nothing(state, arguments, message):
    os.utime(state / FILE_NAME, (0, 0))
    before = (state / FILE_NAME).read_bytes()
    result = iotid("inventory", *arguments.split(), "--state", state)
    assert (result.returncode, (state / FILE_NAME).read_bytes()) == (1, before)
    assert message in result.stderr
