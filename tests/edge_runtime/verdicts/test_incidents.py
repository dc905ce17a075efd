from scapy.layers.inet import UDP

from tests.support.scenes import at, brief, flood, frame, host, news, server, watch
from tests.support.traffic import BY_LABEL, Watched, sent_by, shifted

PLUG = host("Smart plug")


def until(home, seconds):
    return [each for each in home if each.microseconds - home[0].microseconds < seconds * 1e6]


def test_an_anomaly_has_its_facts_as_fields(model, benign):
    event = news(watch(model, benign, at(benign, 600, flood(PLUG))))[0].to_json()
    facts = [event[key] for key in ("severity", "cause", "peer", "port", "count", "limit", "unit", "since")]
    assert facts == ["critical", "flood", "203.0.113.9", 123, 301, 300, "packets in 5 s", event["time"]]


def test_an_incidents_figures_follow_it(model, benign):
    slow, fast = (
        at(benign, 600, flood(PLUG, 800), every=0.01),
        at(benign, 620, flood(PLUG, 4000), every=0.0001),
    )
    watched = watch(model, until(benign, 700), slow, fast)
    (onset,), now = news(watched), watched.verdicts[PLUG.mac].incident
    assert onset.reason.startswith("100 packets/s") and now.reason.startswith("10,000 packets/s")
    assert now.since == onset.time and now.count >= 2000 and now.packets > 3000
    assert news(watch(model, benign, slow, fast))[1].incident == now


def test_an_incident_ends_when_its_device_is_unplugged(model, benign):
    others = [each for each in benign if each.frame[6:12].hex(":") != PLUG.mac]
    watched = watch(model, others, until(sent_by(benign, PLUG.mac), 590), at(benign, 600, flood(PLUG)))
    began, ended = news(watched)
    assert (ended.type, watched.verdicts[PLUG.mac].anomalous) == ("recovered", False)
    assert 300 <= (ended.time - began.time) / 1e9 < 380


def test_an_incident_ends_on_a_silent_network_too(model, benign):
    watched = watch(model, until(benign, 600), at(benign, 600, flood(PLUG)))
    ends = [watched.pipeline.pass_time(news(watched)[0].time + each * 10**9) for each in range(0, 400, 10)]
    assert brief(event for events in ends for event in events) == [("recovered", PLUG.mac, "flood")]


def test_a_lesser_incident_is_no_cover_for_a_flood(model, benign):
    habit = at(benign, 600, [frame(PLUG, server(), UDP(sport=5000, dport=7777))] * 1000, every=2)
    watched = watch(model, benign, habit, at(benign, 1800, flood(PLUG)))
    assert [(kind, cause) for kind, _, cause in brief(news(watched))] == [
        ("anomaly", "unfamiliar_port"),
        ("anomaly", "flood"),
        ("recovered", "flood"),
    ]


def test_a_changed_identity_is_open_until_the_old_device_is_back(model, benign):
    own, mac = sent_by(benign, PLUG.mac), bytes.fromhex(PLUG.mac.replace(":", ""))
    thief = [
        each._replace(frame=each.frame[:6] + mac + each.frame[12:])
        for each in sent_by(benign, BY_LABEL["Camera"].mac)
    ]
    taken = own + shifted(thief, 3600) + shifted(thief, 7200)
    verdict = Watched(model, taken).verdicts[PLUG.mac]
    assert (verdict.label, verdict.anomalous, verdict.incident.was) == ("Camera", True, "Smart plug")
    back = Watched(model, taken + shifted(own, 3 * 3600))
    assert brief(news(back)) == [
        (each, PLUG.mac, "identity_changed") for each in ("identity_changed", "recovered")
    ]
    assert (back.verdicts[PLUG.mac].label, back.verdicts[PLUG.mac].anomalous) == ("Smart plug", False)


def test_a_new_model_neither_repeats_an_incident_nor_lowers_its_figures(model, benign):
    watched = watch(model, until(benign, 600), at(benign, 600, flood(PLUG, 3000), every=0.0001))
    peak = watched.verdicts[PLUG.mac].incident.count
    watched.pipeline.change_model(model)
    later = sorted(benign[len(until(benign, 601)) :] + at(benign, 840, flood(PLUG, 700)))
    (event,) = news(Watched(model, later, pipeline=watched.pipeline))
    assert (event.type, event.incident.count) == ("recovered", peak)


def test_lesser_trouble_afterwards_does_not_change_what_an_incident_was_about(model, benign):
    habit = at(benign, 620, [frame(PLUG, server(), UDP(sport=5000, dport=7777))] * 200, every=1)
    began, ended = news(watch(model, benign, at(benign, 600, flood(PLUG)), habit))
    assert (ended.incident.cause, ended.incident.port) == (began.incident.cause, 123)
