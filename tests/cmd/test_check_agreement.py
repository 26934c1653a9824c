"""Settings that must agree across a subnet, the master's place, and the reasons for discards."""

import json
import re

import pytest
from iblab import PMA, serious, subnet
from support import check, fabscope, measured, mksnapshot

SHAPE = "fattree --hosts 8 --radix 8 --levels 2"
DETAILS = 0x16
DETAIL = "PortXmitDiscardDetails.Port"


def of_kind(result, kind):
    return [finding for finding in result["findings"] if finding["kind"] == kind]


def aspects(result, kind):
    return sorted((re.split("[.:]", finding["key"])[1], finding["severity"]) for finding in of_kind(result, kind))


@pytest.fixture(scope="module")
def xml(tmp_path_factory):
    return mksnapshot(tmp_path_factory.mktemp("sound"), "--hosts", 64)[0].read_text()


def edit(xml, change):
    """`change` takes the text of a node, and its number among the hosts, or None for a switch."""
    hosts = iter(range(10**6))
    return re.sub(r"<Node id=.*?</Node>", lambda m: change(m[0], next(hosts) if "<NodeType_Int>1<" in m[0] else None), xml, flags=re.S)


def put(text, tag, value):
    return re.sub(f"<{tag}([^>_]*)>[^<]*</{tag}>", lambda m: f"<{tag}{m[1]}>{value}</{tag}>", text)


def saved(folder, text, name="edited.xml"):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize("options", [[], ["--rare-fields"], ["--lmc", 2], ["--shape", "torus", "--dateline", "--rare-fields"]])
def test_a_sound_fabric_agrees(tmp_path, options):
    result = check(mksnapshot(tmp_path, *options)[0])
    assert not [f for f in serious(result) if f["kind"] in ("subnet-setting", "default-p-key", "subnet-manager")]


@pytest.mark.parametrize("count", [1, 3, 40])
def test_ports_with_another_prefix_are_one_finding(tmp_path, xml, count):
    def change(node, host):
        return put(node, "SubnetPrefix", "0xfe80000000000001") if host in range(10, 10 + count) and "0x410022" not in node else node
    text = edit(xml, change)
    finding, = serious(check(saved(tmp_path, text)))
    assert (finding["kind"], finding["basis"]) == ("subnet-setting", "measured")
    assert len(finding["hosts"]) == text.count("0xfe80000000000001")
    assert measured(finding, "subnet_prefix") == {"value": "0xfe80000000000001", "expected": "0xfe80000000000000"}


def test_a_host_with_another_lmc(tmp_path):
    text = mksnapshot(tmp_path, "--lmc", 1)[0].read_text()
    finding, = of_kind(check(saved(tmp_path, edit(text, lambda node, host: put(node, "LMC", 0) if host == 9 else node))), "subnet-setting")
    assert measured(finding, "lmc") == {"value": 0, "expected": 1}


@pytest.mark.parametrize("code, want", [(31, [("switch-life", "warning")]), (10, [("switch-life", "warning")]), (11, []), (19, [])])
def test_a_switch_with_another_lifetime(tmp_path, xml, code, want):
    text = xml.replace("<LifeTimeValue_Int>13<", f"<LifeTimeValue_Int>{code}<", 1)
    assert text != xml and aspects(check(saved(tmp_path, text)), "subnet-setting") == want


@pytest.mark.parametrize("tag, value, want", [
    ("HoQLife_Int", 31, ("hoq-life", "warning")), ("HoQLife_Int", 2, ("hoq-life", "warning")), ("HoQLife_Int", 9, None),
    ("MTUActive", 2048, ("mtu", "warning")), ("VLsActive_Int", 2, ("vls", "info")),
    ("P_KeyEnforcementInbound_Int", 0, ("enforcement", "info")),
])
def test_a_link_that_is_set_up_differently(tmp_path, xml, tag, value, want):
    xml = put(xml, "P_KeyEnforcementInbound_Int", 1)
    ports = re.findall(r'<PortInfo id=.*?</PortInfo>', xml, flags=re.S)
    host = next(port for port in ports if "<PortNum>0<" not in port and not re.search("<GUID>0x0+<", port))
    guid = re.search("<GUID>([^<]*)", host)[1]
    for port in (host, next(port for port in ports if f"<NeighborNodeGUID>{guid}<" in port)):
        xml = xml.replace(port, put(port, tag, value))
    assert aspects(check(saved(tmp_path, xml)), "subnet-setting") == [want] * bool(want)


@pytest.mark.parametrize("keys, want", [
    (lambda host: [0x8001 + host // 8], []),  # tenants
    (lambda host: [0x8005 if host == 20 else 0x8001], [("differs", "warning")]),
    (lambda host: [0, 0x8001] if host == 20 else [0x8001], [("differs", "warning")]),
    (lambda host: [1 if host in (20, 21) else 0x8001], [("differs", "warning")]),
    (lambda host: [1 if host == 20 else 0x8001], [("limited", "info")]),
    (lambda host: [0x8001 if host == 20 else 1], [("limited", "info")]),  # a server and its clients
    (lambda host: [1, 0x8002], [("other-index", "warning")]),
    (lambda host: [1, 0xFFFF], [("isolated", "warning")]),  # the management partition is not for jobs
])
def test_the_p_key_at_index_0(tmp_path, xml, keys, want):
    def change(node, host):
        table = "".join(f"<PKey>{key:#x}</PKey>" for key in keys(host or 0))
        return node if host is None else re.sub("<PKeyTable>.*?</PKeyTable>", f"<PKeyTable>{table}</PKeyTable>", node, flags=re.S)
    assert aspects(check(saved(tmp_path, edit(xml, change))), "default-p-key") == want


def test_hosts_that_can_talk_only_by_index_1(tmp_path):
    conf = saved(tmp_path, "Default=0x7fff : ALL=limited, SELF=full, ALL_SWITCHES=full;\njobs=0x12 : ALL_CAS=full;\n", "partitions")
    with subnet(tmp_path, SHAPE, "--sm-opt", f"partition_config_file {conf}") as net:
        finding, = serious(net.check())
    assert (finding["kind"], finding["hosts"], measured(finding, "count")["value"]) == ("default-p-key", [], 7)
    assert (measured(finding, "usable_p_key")["value"], measured(finding, "usable_index")["value"]) == ("0x8012", 1)


def with_managers(xml, *managers):
    """Each is a host's place in the order of names, or None for a switch; a state; and a priority."""
    def ends(kind):
        nodes = (node for node in re.findall(r"<Node id=.*?</Node>", xml, flags=re.S)
                 if f"<NodeType_Int>{kind}<" in node and "hfi1_1" not in node)
        return sorted([re.search(f"<{tag}>([^<]*)", node)[1] for tag in ("NodeDesc", "NodeGUID", "EndPortLID")] for node in nodes)
    rows = [(ends(2)[0] if at is None else ends(1)[at], state, priority) for at, state, priority in managers]
    text = "".join(f"<SM><LID>{lid}</LID><PortGUID>{guid}</PortGUID><State_Int>{state}</State_Int><Priority>{priority}</Priority>"
                   "<SM_Key>0x0</SM_Key><ActCount>0x1</ActCount></SM>" for (_, guid, lid), state, priority in rows)
    return put(re.sub("<SMs>.*</SMs>", f"<SMs>{text}</SMs>", xml, flags=re.S), "SMLID", rows[0][0][2])


@pytest.mark.parametrize("now, before, want", [
    ([(0, 3, 8), (1, 2, 7)], None, []),
    ([(30, 3, 8), (31, 2, 7)], None, []),
    ([(30, 3, 8), (0, 2, 7)], None, [("stray", "warning")]),
    ([(30, 3, 8), (None, 2, 7)], None, [("stray", "warning")]),
    ([(0, 3, 1), (1, 2, 7)], None, [("priority", "warning")]),
    ([(30, 3, 8), (0, 2, 7)], [(30, 3, 8), (0, 2, 7)], []),
    ([(1, 3, 8), (0, 2, 7)], [(0, 3, 7)], [("stray", "warning")]),
    ([(1, 3, 8), (0, 2, 7)], [(0, 3, 7), (1, 2, 0)], [("moved", "info")]),
])
def test_where_the_master_runs(tmp_path, xml, now, before, want):
    memory = ["--memory", saved(tmp_path, with_managers(xml, *before), "before.xml")] if before else []
    assert aspects(check(*memory, saved(tmp_path, with_managers(xml, *now))), "subnet-manager") == want


@pytest.mark.parametrize("managers, want", [
    ([(0, 3, 8)], 1), ([(None, 3, 8)], 1), ([(0, 3, 8), (1, 0, 7)], 1), ([(0, 3, 8), (1, 2, 7)], 0)])
def test_the_only_manager_is_a_single_point_of_failure(tmp_path, xml, managers, want):
    result = json.loads(fabscope("whatif", "--json", saved(tmp_path, with_managers(xml, *managers)), status=0).stdout)
    assert [point["kind"] for point in result["single_points"]].count("manager") == want


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with subnet(tmp_path_factory.mktemp("agreement"), SHAPE) as made:
        yield made


@pytest.fixture
def net(lab):
    yield lab
    for port in (5, 6):
        lab.lab("set", "leaf002", port, "PortXmitDiscards=0",
                *(f"{DETAIL}{name}Discards=0" for name in ("Inactive", "NeighborMTU", "SwLifetimeLimit", "SwHOQLifetimeLimit")))


def asked_for_details(net):
    return [mad for mad in net.sent() if (mad.mgmt_class, mad.attribute) == (PMA, DETAILS)]


def test_a_sound_subnet_is_not_asked_for_details(net):
    net.lab("set", "leaf002", 5, "PortXmitDiscards=100")
    result = net.check(model="instant")
    assert [f["kind"] for f in result["findings"]] == ["subnet-manager"] and not asked_for_details(net)


@pytest.mark.parametrize("detail, key, options, want", [
    ("NeighborMTU", "neighbor_mtu_discards", [], ("mtu", "warning")),
    ("NeighborMTU", "neighbor_mtu_discards", ["--interval", 0.1], ("mtu", "info")),
    ("Inactive", "inactive_discards", [], ("inactive", "info")),
    ("SwLifetimeLimit", "sw_lifetime_discards", [], ("timeout", "info")),
    ("SwHOQLifetimeLimit", "sw_hoq_discards", [], ("timeout", "info")),
])
def test_discards_are_named_by_their_reason(net, detail, key, options, want):
    net.lab("set", "leaf002", 5, "PortXmitDiscards=5000", f"{DETAIL}{detail}Discards=5000")
    result = net.check(*options, model="instant")
    assert aspects(result, "packets-dropped") == [want] and len(asked_for_details(net)) == 1 + bool(options)
    assert measured(of_kind(result, "packets-dropped")[0], key)["value"] == 5000


def test_timeouts_that_grow_are_a_warning(net):
    net.lab("set", "leaf002", 5, "PortXmitDiscards=5000", f"{DETAIL}SwHOQLifetimeLimitDiscards=5000")
    result = net.check("--interval", 0.1, model=f"instant patch={PMA}:{DETAILS}:{net.lid('leaf002')}:5:80:16:4000:1")
    assert aspects(result, "packets-dropped") == [("timeout", "warning")]


def test_details_from_before_a_clear_are_not_blamed(net):
    net.lab("set", "leaf002", 5, "PortXmitDiscards=200", f"{DETAIL}NeighborMTUDiscards=5000")
    finding, = of_kind(net.check(), "packets-dropped")
    assert finding["severity"] == "info" and not measured(finding, "neighbor_mtu_discards")


@pytest.mark.parametrize("model, queries, severity", [("", 2, "warning"), (f"refuse={DETAILS}", 1, "info")])
def test_a_device_without_details_is_asked_once(net, model, queries, severity):
    for port in (5, 6):
        net.lab("set", "leaf002", port, "PortXmitDiscards=5000", f"{DETAIL}NeighborMTUDiscards=5000")
    finding, = of_kind(net.check(model=f"instant {model}"), "packets-dropped")
    assert (len(asked_for_details(net)), finding["severity"]) == (queries, severity)


def test_details_in_a_dump(net):
    net.lab("set", "leaf002", 5, "PortXmitDiscards=5000", f"{DETAIL}NeighborMTUDiscards=5000")
    files = [saved(net.folder, net.run(*command).stdout, command[0]) for command in (["ibnetdiscover"], ["ibqueryerrors", "--details"])]
    assert aspects(check(*files), "packets-dropped") == [("mtu", "warning")]
