"""`history --events` and /events. tests/unit/test_timeline.c has the rules by which events are made."""

import csv
import json
import time
import urllib.error
from urllib.parse import urlencode

import pytest
from jsonschema import Draft202012Validator
from monitor import Daemon, Subnet, get, until
from support import LAB, ROOT, run

HOSTILE = '=1,"\x1b[2J'
NOISE = ("alarm-", "routes-", "daemon-", "unwatched")


def events(daemon, *words):
    return json.loads(daemon.history("--events", "--json", *words).stdout)["events"]


def kinds(found):
    return sorted(event["kind"] for event in found if not event["kind"].startswith(NOISE))


def served(daemon, *parameters):
    return json.loads(get(f"{daemon.url()}/events?{urlencode(parameters)}"))


@pytest.fixture(scope="module")
def subnet(tmp_path_factory):
    net = run(LAB / "mknet", "rail", "--hosts", 8, "--rails", 2, "--radix", 8, status=0).stdout
    with Subnet(tmp_path_factory.mktemp("lab"), net=net) as lab:
        lab("plant", "gpu004-0", "name", HOSTILE)
        yield lab


@pytest.fixture(scope="module")
def daemon(subnet, tmp_path_factory):
    """gpu002 is gone for good, gpu003 has lost a rail, and an uplink and the hostile adapter have errors."""
    with Daemon(subnet, tmp_path_factory.mktemp("daemon"), interval="0.1") as daemon:
        subnet("set", "leaf003", 5, "SymbolErrorCounter=4000")
        subnet("set", "gpu004-0", 1, "PortRcvErrors=1")
        subnet("off", "gpu002")
        subnet("unlink", "leaf002", 3)
        until(lambda: kinds(events(daemon)) == ["errors-began", "errors-began", "link-down", "node-gone"])
        yield daemon


@pytest.mark.parametrize("subjects, found", [
    (["gpu002"], ["node-gone"]), (["GPU002 mlx5_1"], ["node-gone"]), (["0x0200ca0000000030"], ["node-gone"]),
    (["gpu[002-003]"], ["link-down", "node-gone"]), (["gpu002", "leaf003"], ["errors-began", "node-gone"]),
    (["leaf002"], ["link-down", "node-gone"]), (["leaf002:3"], ["link-down"]), (["leaf002:4"], []), (["gpu008"], []),
    ([HOSTILE], ["errors-began"]),
])
def test_a_subject_chooses_its_events(daemon, subjects, found):
    assert kinds(events(daemon, *subjects)) == found
    assert kinds(served(daemon, *(("what", subject) for subject in subjects))["events"]) == found
    assert "daemon-started" in {event["kind"] for event in events(daemon, *subjects)}


def test_a_hosts_event_has_all_its_ports(daemon):
    [event] = events(daemon, "--kind", "node")
    assert [(port["node"], port["port"], port.get("host")) for port in event["ports"]] == [
        ("gpu002 mlx5_0", 1, "gpu002"), ("leaf001", 2, None), ("gpu002 mlx5_1", 1, "gpu002"), ("leaf002", 2, None)]


def test_alarms_are_events(daemon):
    alarm = until(lambda: next((alarm for alarm in daemon.alarms() if alarm["kind"] == "link-errors"), None))
    [event] = [event for event in events(daemon, "--kind", "alarm-raised", "leaf003:5") if event["details"]["finding"] == "link-errors"]
    assert (event["details"]["alarm"], event["key"]) == (alarm["id"], alarm["key"])
    daemon("ack", alarm["id"], 'ticket "7"')
    [event] = until(lambda: events(daemon, "--kind", "alarm-acknowledged"))
    assert (event["key"], event["details"]["note"]) == (alarm["key"], 'ticket "7"')


@pytest.mark.parametrize("wanted", ["link-down,errors", "LINK-* errors-began"])
def test_kinds(daemon, wanted):
    assert sorted(event["kind"] for event in events(daemon, "--kind", wanted)) == ["errors-began", "errors-began", "link-down"]


def test_the_json_fits_its_schema(daemon):
    Draft202012Validator(json.loads((ROOT / "schemas/events.schema.json").read_text())).validate(served(daemon))


def test_names_stay_text(daemon):
    text = daemon.history("--events", "--kind", "errors").stdout
    assert "\x1b" not in text and r"\x1b[2J" in text
    rows = list(csv.DictReader(daemon.history("--events", "--csv", HOSTILE, "--kind", "errors").stdout.splitlines()))
    assert [row["node"][:5] for row in rows] == ["'=1,\"", "leaf0"] and not any("\x1b" in cell for row in rows for cell in row.values())
    assert json.loads(rows[0]["details"])["errors"] == {"rcv_errors": 1}
    assert events(daemon, HOSTILE, "--kind", "errors")[0]["ports"][0]["node"] == HOSTILE


@pytest.mark.parametrize("option, value", [("what", "gpu099"), ("what", "leaf002:77"), ("what", "gpu[1-"), ("kind", "link-dwon"),
                                           ("kind", ""), ("begin", "dusk")])
def test_a_mistake_is_not_a_quiet_night(daemon, option, value):
    done = daemon.history("--events", *([] if option == "what" else [f"--{option}"]), value, status=3)
    assert not done.stdout and len(done.stderr.splitlines()) == 1
    with pytest.raises(urllib.error.HTTPError, match="400"):
        served(daemon, (option, value))


@pytest.mark.parametrize("query", ["limit=0", "limit=10001", "after=-1", "host=gpu002", "what"])
def test_a_bad_parameter_is_refused(daemon, query):
    with pytest.raises(urllib.error.HTTPError, match="400"):
        get(f"{daemon.url()}/events?{query}")


def test_pages_give_each_event_once(daemon):
    page, ids = {"last_id": 0, "more": True}, []
    while page["more"]:
        page = served(daemon, ("after", page["last_id"]), ("limit", 2))
        assert len(page["events"]) <= 2
        ids += [event["id"] for event in page["events"]]
    assert len(ids) > 4 and sorted(ids) == list(range(1, len(ids) + 1))


def test_a_period_that_nobody_watched_says_so(subnet, tmp_path):
    with Daemon(subnet, tmp_path):
        pass
    begin = int(time.time()) + 1
    time.sleep(begin + 1.1 - time.time())
    with Daemon(subnet, tmp_path) as daemon:
        assert [event["kind"] for event in events(daemon, "-b", f"@{begin}", "-e", f"@{begin + 1}")] == ["unwatched"]
        assert [event["kind"] for event in events(daemon, "--kind", "daemon,unwatched")] == [
            "daemon-started", "daemon-stopped", "unwatched", "daemon-started"]
