"""SONiC's dumps as people bring them: how files are grouped, what is damaged or lacking, and what must stay secret."""

import gzip
import importlib
import json
import random
import tarfile

import pytest
from failing_malloc import faults_without_memory
from support import FIELD, ROOT, check, fabscope, needs_shared, run

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(ROOT / "tests/fuzz")
    seeds = importlib.import_module("seeds.sonic")

START = 1_790_000_000
SECRET = "hunter2"
SECRETS = {f"SNMP_COMMUNITY|{SECRET}": {"TYPE": "RO"}, "TACPLUS|global": {"passkey": SECRET}, "RADIUS_SERVER|10.1.1.1": {"passkey": SECRET},
           "BGP_NEIGHBOR|10.0.0.1": {"auth_password": SECRET}, "SNMP_USER|me": {"SNMP_USER_AUTH_PASSWORD": SECRET},
           "INTERFACE|Ethernet0": {"password": SECRET}}


def switch(number):
    """The databases of leaf1 or leaf2, which are cabled together. Only leaf1 has errors, and they grow."""
    link = {"admin_status": "up", "alias": "etp1", "mtu": "9100", "speed": "400000"}

    def counters(errors):
        return {"COUNTERS:oid:0x1": {"SAI_PORT_STAT_IF_IN_ERRORS": str(errors * (number == 1))},
                "COUNTERS_PORT_NAME_MAP": {"Ethernet0": "oid:0x1"}}

    return {"CONFIG": {"DEVICE_METADATA|localhost": {"hostname": f"leaf{number}", "mac": f"02:00:00:00:00:0{number}"},
                       "PORT|Ethernet0": link},
            "APPL": {"LLDP_ENTRY_TABLE:Ethernet0": {"lldp_rem_sys_name": f"leaf{3 - number}", "lldp_rem_port_id": "etp1",
                                                    "lldp_rem_port_id_subtype": "7", "lldp_rem_sys_cap_enabled": "28 00"},
                     "PORT_TABLE:Ethernet0": {**link, "oper_status": "up"}},
            "STATE": {"PORT_TABLE|Ethernet0": {"state": "ok"}}, "COUNTERS": counters(1000), "LATER": counters(1500)}


def dump(rows, time=START):
    return json.dumps(json.loads(seeds.dump(rows, time)), indent=2)


def tables(rows):
    """The shape of config_db.json."""
    result = {}
    for key, row in rows.items():
        table, _, rest = key.partition("|")
        result.setdefault(table, {})[rest] = row
    return json.dumps(result, indent=4)


def unsorted(rows):
    """As jq prints what was dumped without -y."""
    return json.dumps({key: {"type": "hash", "value": row, "ttl": -0.001, "expireat": START} for key, row in rows.items()}, indent=2)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(text + "\n")
    return path


def lay_out(folder, pattern, later):
    paths = set()
    for number in (1, 2):
        for database, rows in switch(number).items():
            name = (later if database == "LATER" else pattern).format(n=number, DB=database, db=database.lower(), s=len(database))
            paths.add(write(folder / name, dump(rows, START + 60 * (database == "LATER"))))
    return sorted(paths)


def assert_whole(result):
    assert (result["fabric"]["switches"], result["fabric"]["links"]) == (2, 1)
    [finding] = result["findings"]
    errors = {port["node"]: port.get("measurements", {}).get("rcv_errors") for port in finding["ports"]}
    assert finding["kind"] == "link-errors" and (errors["leaf1"]["value"], errors["leaf1"]["growth"]) == (1500, 500)
    assert "was not used" not in json.dumps(result) and "is lacking" not in json.dumps(result)


@pytest.mark.parametrize("pattern, later", [
    ("leaf{n}.json", "leaf{n}.json"),
    ("rack{n}/{DB}_DB.json", "rack{n}/COUNTERS_DB_2.json"),
    ("10.0.0.{n}-{db}.json", "10.0.0.{n}-counters2.json"),
    ("{db}/sw{n}.json", "later/leaf{n}.counters.json"),
    ("before/leaf{n}/{DB}_DB.json", "after/leaf{n}/COUNTERS_DB.json"),
    ("{db}_db_sw{n}.json", "counters_db_sw{n}_after.json"),
    ("{db}-sw-{n}-2026-01-01T12:0{s}.json", "counters-sw-{n}-2026-01-01T13:00.json"),
    ("sw{n}_{DB}_DB_20260101-12000{s}.json", "sw{n}_COUNTERS_DB_20260101-120100.json"),
])
def test_files_find_their_switch_in_any_order(tmp_path, pattern, later):
    paths = lay_out(tmp_path, pattern, later)
    result = check(tmp_path)
    assert_whole(result)
    random.Random(1).shuffle(paths)
    assert check(*paths)["findings"] == result["findings"]


def test_the_three_shapes_are_read_alike(tmp_path):
    results = [check(write(tmp_path / str(n) / "leaf1.json", "admin@leaf1:~$ sh collect\n" + shape(seeds.CONFIG) + dump(seeds.APPL)))
               for n, shape in enumerate([dump, unsorted, seeds.dump, json.dumps, tables])]
    assert results[0]["fabric"]["links"] == 1 and all(result["findings"] == results[0]["findings"] for result in results)
    assert not any("CONFIG_DB is lacking" in json.dumps(result) for result in results)


def test_a_dump_may_start_with_unknown_tables(tmp_path):
    routes = {f"ACL_RULE|T|{number}": {"note": '"}{\\' * 20} for number in range(1000)}
    lay_out(tmp_path, "leaf{n}/{DB}_DB.json", "leaf{n}/COUNTERS_DB_2.json")
    (tmp_path / "leaf1/CONFIG_DB.json").write_text(json.dumps(routes | switch(1)["CONFIG"]))
    assert_whole(check(tmp_path))


def test_a_dump_that_could_be_of_two_switches_is_named_and_not_used(tmp_path):
    for number in (1, 2):
        write(tmp_path / "all.json", "".join(dump(switch(number)[database]) for database in ("CONFIG", "COUNTERS")))
    text = fabscope("check", "-v", tmp_path).stdout
    assert "all.json has a dump that names no switch" in text and "receive errors" not in text


def test_a_stray_dump_is_not_given_to_the_switch_beside_it(tmp_path):
    write(tmp_path / "leaf2-config.json", dump(switch(2)["CONFIG"]))
    write(tmp_path / "leaf1-counters.json", dump(switch(1)["COUNTERS"]))
    text = fabscope("check", "-v", tmp_path).stdout
    assert "2 switches" in text and "the true name of leaf1" in text
    assert "of leaf2: COUNTERS_DB is lacking; add the output of `sonic-db-dump -n COUNTERS_DB -y`" in text


@pytest.mark.parametrize("pattern", ["counters-leaf-{}.json", "COUNTERS_DB_{}.json"])
def test_numbered_dumps_without_a_name_are_not_taken_for_two_readings(tmp_path, pattern):
    for number in (1, 2):
        write(tmp_path / pattern.format(number), dump(switch(number)["COUNTERS"], START + 60 * number))
    assert check(tmp_path)["fabric"]["switches"] == 2


def test_counters_alone_do_not_say_that_a_link_is_down(tmp_path):
    text = fabscope("check", write(tmp_path / "leaf1-counters.json", dump(switch(1)["COUNTERS"]))).stdout
    assert "leaf1 Ethernet0: 1,000 receive errors" in text and "no link" not in text


def test_the_factory_name_joins_no_dumps(tmp_path):
    write(tmp_path / "one/CONFIG_DB.json", dump(switch(2)["CONFIG"]).replace("leaf2", "sonic"))
    write(tmp_path / "two/APPL_DB.json", dump(seeds.APPL).replace("leaf1", "sonic"))
    text = fabscope("check", "-v", tmp_path).stdout
    assert "CONFIG_DB is lacking" in text and "APPL_DB is lacking" in text


def test_a_switch_of_several_chips_is_refused_by_name(tmp_path):
    lay_out(tmp_path, "leaf{n}.json", "leaf{n}.json")
    chip = {"DEVICE_METADATA|localhost": {"hostname": "big", "asic_name": "asic0"}, "PORT|Ethernet0": {}}
    write(tmp_path / "big/CONFIG_DB.json.0", dump(chip))
    assert "big has a database for each of its chips" in fabscope("check", tmp_path).stdout


def test_techsupport_gives_its_dumps_and_no_word_of_the_rest(tmp_path):
    summary = {"routerId": "10.1.0.1", "peers": {"Ethernet0": {"state": "Established"}}}
    for number in (1, 2):
        top, databases = tmp_path / f"sonic_dump_leaf{number}_20260101_120000", switch(number)
        for name, database, time in [("CONFIG_DB", "CONFIG", 9), ("APPL_DB", "APPL", 9), ("STATE_DB", "STATE", 9),
                                     ("COUNTERS_DB_1", "COUNTERS", 0), ("COUNTERS_DB", "COUNTERS", 9), ("COUNTERS_DB_2", "LATER", 60)]:
            write(top / f"dump/{name}.json", dump(databases[database], START + time))
        write(top / "dump/bgp.vrf.all.summary.json", json.dumps({"default": {"ipv4Unicast": summary}}))
        write(top / "etc/sonic/old_config/config_db.json", tables(switch(3)["CONFIG"]))
        for name in ("generate_dump", "dump/bgp.summary", "proc/net/a/b/c/d"):
            write(top / name, "")
        write(top / "log/syslog.gz", "").write_bytes(gzip.compress(b"ERR failed\n" * 99)[:-9] + b"\0" * 9)
        with tarfile.open(f"{top}.tar.gz", "w:gz") as archive:
            archive.add(top, top.name)
    assert_whole(check(*tmp_path.glob("*.tar.gz")))
    assert_whole(check(tmp_path))
    assert_whole(check(*(path.rename(tmp_path / path.name[11:16]) for path in list(tmp_path.glob("*0")))))


def test_a_cut_file_is_named_and_the_rest_is_used(tmp_path):
    lay_out(tmp_path, "leaf{n}/{DB}_DB.json", "leaf{n}/COUNTERS_DB_2.json")
    text = dump(switch(1)["APPL"] | {"ROUTE_TABLE:10.0.0.0/8": {"nexthop": "10.0.0.1"}})
    (tmp_path / "leaf1/APPL_DB.json").write_text(text[:-30])
    (tmp_path / "leaf2/APPL_DB.json").write_text(text[:90])
    result = check(tmp_path)
    assert result["fabric"]["links"] == 1 and "link-errors" in [finding["kind"] for finding in result["findings"]]
    assert f"leaf1/APPL_DB.json:{text[:-30].count(chr(10)) + 1}: the dump is cut short" in json.dumps(result)
    assert f"leaf2/APPL_DB.json:{text[:90].count(chr(10)) + 1}: the dump is cut short, and none of it could be used" in json.dumps(result)


@pytest.mark.parametrize("old, new, words", [
    ('"9100"', '"jumbo"', '1 value was not understood, first one of "mtu"'),
    ('"9100"', "jumbo", "CONFIG_DB.json:18: this entry is not valid"),
    ('},\n  "PORT|', '}\n  "PORT|', "CONFIG_DB.json:11: this is not valid JSON"),
])
def test_damage_is_named(tmp_path, old, new, words):
    lay_out(tmp_path, "leaf{n}/{DB}_DB.json", "leaf{n}/COUNTERS_DB_2.json")
    (tmp_path / "leaf1/CONFIG_DB.json").write_text(dump(switch(1)["CONFIG"]).replace(old, new))
    assert words in fabscope("check", tmp_path, status=None).stdout


@pytest.mark.parametrize("text, words", [
    ('{"AAA": ' + "[" * 99, "nested more than 32 deep"),
    ('{"PORT": "' + "x" * (17 << 20), "larger than 16 MiB"),
    (json.dumps({"PORT": {f"Ethernet{number}": {} for number in range(2049)}}), "more than 2,048 ports"),
    (dump({"ASIC_STATE:SAI_OBJECT_TYPE_PORT:oid:0x1": {"a": "b"}}), "it has no port of a SONiC switch"),
], ids=range(4))
def test_refusals(tmp_path, text, words):
    assert words in fabscope("check", write(tmp_path / "dump.json", text), status=3).stderr


def test_secrets_reach_no_output(tmp_path):
    config = dump(SECRETS | seeds.CONFIG)
    path = write(tmp_path / "leaf1.json", config + seeds.WHOLE)
    fabscope("snapshot", path, "-o", tmp_path / "saved.fab")
    fabscope("check", path, "--html", tmp_path / "page.html")
    saved = (tmp_path / "saved.fab").read_bytes()
    payload = run("zstd", "-dc", input=saved[saved.index(b"\x28\xb5\x2f\xfd"):], text=False).stdout
    assert b"spine1" in payload and SECRET.encode() not in payload + saved + (tmp_path / "page.html").read_bytes()
    # Jansson's own message would quote what lies at the fault.
    places = [at for at in range(len(config)) if config.startswith(SECRET, at)]
    damaged = [text for at in places for text in (config[:at + len(SECRET)], config[:at - 1] + config[at:], config[:at] + '"' + config[at:],
                                                  config[:at + len(SECRET)] + "\\x" + config[at + len(SECRET):])]
    for number, text in enumerate([*damaged, tables(SECRETS).replace(f'"{SECRET}"', SECRET)]):
        write(tmp_path / f"damaged/{number}.json", text)
    for arguments in (["--json", tmp_path / "damaged", path], [tmp_path / "damaged/0.json"], ["-v", tmp_path / "damaged/21.json"]):
        done = fabscope("check", *arguments)
        assert "damaged/" in done.stdout + done.stderr and SECRET not in done.stdout + done.stderr


@pytest.mark.plain_build
def test_without_memory(tmp_path):
    assert not faults_without_memory(tmp_path, "check", "-v", write(tmp_path / "in/leaf1.json", seeds.WHOLE))


@needs_shared
@pytest.mark.parametrize("name, hostname, lacking", [("7050cx3", "str2-7050cx3-acs-03", ["APPL"]),
                                                     ("qos", "sonic", ["APPL", "STATE", "COUNTERS"])])
def test_real_switches_get_no_finding_that_their_files_do_not_support(name, hostname, lacking):
    """The first has 932,875 input discards, and "-inf" for the light of its copper cables. Neither has LLDP."""
    result = check(*(FIELD / "roce").glob(f"sonic-{name}-*"))
    assert result["fabric"]["switches"] == 1
    assert [finding["kind"] for finding in result["findings"] if finding["kind"] != "link-inactive"] == []
    text = json.dumps(result)
    assert [name for name in ("CONFIG", "APPL", "STATE", "COUNTERS") if f"of {hostname}: {name}_DB is lacking" in text] == lacking
    assert "not understood" not in text
