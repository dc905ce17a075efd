import html
import re

import pytest

from edge_runtime.inventory.records import History
from edge_runtime.outputs.parts.shortlist import MAX_OTHERS, MAX_RESIDENTS
from edge_runtime.verdicts.events import Cause, EventType, Incident, Status
from tests.support.outputs import (
    HOSTILE,
    HOSTILE_AS_SHOWN,
    NOW,
    SECOND,
    chromium,
    device,
    event,
    fetch,
    made_up_senders,
    snapshot,
)


@pytest.fixture
def page(start):
    return start(page="8080")


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def rows():
    return [words(row) for row in re.findall(r"<tr>\s*<td.*?</tr>", fetch(8080).text, re.DOTALL)]


def test_devices_that_need_attention_come_first(page):
    stranger = device(2, status=Status.UNKNOWN, label=None, hostname=None, vendor=None)
    flooding = History(incident=Incident(Cause.FLOOD, NOW - 180 * SECOND, "flooding"))
    page.update(snapshot(device(), stranger, device(3, label="Camera", anomalous=True, history=flooding)))
    camera, unknown, scale = rows()
    assert camera.startswith("Camera scale Delta Electronics Began 3 min ago: flooding Misbehaving")
    assert unknown.startswith("Unnamed Unknown nearest: Aria")
    assert scale == (
        "Aria scale Delta Electronics Known 98% sure 20:f8:5e:00:00:01 192.168.1.20 "
        "520 packets 2 flagged 5 s ago first 2 h ago"
    )


def test_every_kind_of_event_shows_newest_first(page):
    page.update(snapshot(events=[event(device(), kind, f"reason {kind}") for kind in EventType]))
    assert re.findall(r"reason (\w+) 1 min ago", words(fetch(8080).text)) == list(EventType)[::-1]


def test_health_shows_what_is_wrong(page, monkeypatch):
    assert fetch(8080).status == 503
    page.update(snapshot())
    text = words(fetch(8080).text)
    assert "Watching eth0" in text
    assert "Packets 10,000 Kernel drops 3 Not scored 250 (2.5%)" in text
    page.update(snapshot(link_up=False, packets=0, problems={"inventory": "The disk is full."}))
    monkeypatch.setattr("edge_runtime.outputs.page.STALLED_AFTER", 0)
    text = words(fetch(8080).text)
    assert "Watching" not in text
    assert all(part in text for part in ("eth0 is down", "inventory The disk is full.", "out of date"))


def test_made_up_senders_are_counted_but_not_all_listed(page):
    page.update(snapshot(*made_up_senders(3000), device()))
    assert len(rows()) == MAX_RESIDENTS + 2 * MAX_OTHERS
    text = words(fetch(8080).text)
    assert all(part in text for part in (device().id, "1,000 unknown", "2,691 more are not shown"))


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/", 200),
        ("GET", "/page.css", 200),
        ("GET", "/icon.svg", 200),
        ("GET", "/page.html", 404),
        ("GET", "/../page.py", 404),
        ("POST", "/", 405),
    ],
)
def test_it_serves_only_its_own_files_under_a_strict_policy(page, method, path, status):
    page.update(snapshot())
    answer = fetch(8080, path, method=method)
    assert answer.status == status
    policy = answer.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert {word for rule in policy.split(";") for word in rule.split()[1:]} == {"'none'", "'self'"}


def test_a_browser_shows_hostile_names_as_text_and_blocks_nothing(page, tmp_path):
    names = {"hostname": HOSTILE, "vendor": HOSTILE, "best_guess": HOSTILE, "addresses": (HOSTILE,)}
    known, unknown = device(label=HOSTILE, **names), device(2, label=None, status=Status.UNKNOWN, **names)
    events = [event(known, reason=HOSTILE), event(unknown)]
    health = {"source": HOSTILE, "model": HOSTILE, "problems": {HOSTILE: HOSTILE}}
    page.update(snapshot(known, unknown, events=events, **health))
    browser = chromium(tmp_path, "--dump-dom", "http://localhost:8080/")
    dom = browser.stdout
    assert words(dom).count(HOSTILE_AS_SHOWN) == 16
    assert "<script" not in dom
    assert set(re.findall(r'<[^>]* (?:src|href)="([^"#]+)"', dom)) == {"icon.svg", "page.css"}
    assert "Content Security Policy" not in browser.stderr
