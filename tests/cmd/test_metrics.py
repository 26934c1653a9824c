"""/metrics, the alert rules and the dashboard, under Debian's Prometheus."""

import json
import re
import socket
import subprocess
from collections import Counter
from contextlib import contextmanager, suppress
from urllib.error import HTTPError
from urllib.parse import urlencode

import pytest
from monitor import Daemon, Subnet, get, until
from phylab import needs_register_database
from support import ROOT, SHARED, needs_shared, run

PACKAGING = ROOT / "packaging"


@pytest.fixture(scope="module")
def subnet(tmp_path_factory):
    with Subnet(tmp_path_factory.mktemp("lab"), hosts=16, radix=8, rename=[("node002 mlx5_0", "a\\b \udcff{x}")]) as lab:
        lab("set", "leaf001", 1, "SymbolErrorCounter=65535")
        yield lab


@pytest.fixture(scope="module")
def daemon(subnet, tmp_path_factory):
    with Daemon(subnet, tmp_path_factory.mktemp("whole")) as running:
        yield running


def test_promtool_accepts_the_metrics_and_the_rules(daemon):
    assert daemon.alarms()
    run("promtool", "check", "metrics", input=daemon.page(), status=0)
    run("promtool", "test", "rules", PACKAGING / "prometheus/fabscope.rules.test.yml", status=0)
    for name in re.findall(r"fabscope_\w+", (PACKAGING / "prometheus/fabscope.rules.yml").read_text()):
        assert re.search(f"^{name}[ {{]", daemon.page(), re.MULTILINE)


def test_labels_and_units_are_the_exporters(subnet, daemon):
    metrics = daemon.metrics()
    words = int(re.search(r"PortXmitData:\.+(\d+)", subnet("exec", "perfquery", "-x", subnet("lid", "leaf001").strip(), 1))[1])
    assert daemon.port("transmit_data_bytes", "leaf001", 1) == 4 * words > 0
    assert metrics['infiniband_switch_port_rate_bytes_per_second{guid="0x02005a0000000010",port="1"}'] == 25e9
    assert metrics['infiniband_hca_rate_bytes_per_second{guid="0x0200ca0000000011"}'] == 25e9
    assert ('infiniband_switch_uplink_info{guid="0x02005a0000000010",port="1",switch="leaf001",uplink="node001 mlx5_0",'
            'uplink_guid="0x0200ca0000000011",uplink_type="CA",uplink_port="1",uplink_lid="1"}') in metrics
    assert r'hca="a\\b \\xff{x}"' in daemon.page()
    with pytest.raises(HTTPError, match="404"):
        get(daemon.url() + "/other")


@needs_shared
def test_the_exporters_names_are_all_there(daemon):
    text, page = (SHARED / "METRICS.md").read_text(), daemon.page()
    counters = re.findall(r"\bport_\w+_total", text.split("port_qp1_dropped_total")[0])
    names = [f"infiniband_{side}_{name}" for side in ("switch", "hca") for name in counters]
    for name in names + re.findall(r"(infiniband_\w+[a-z])\{", text):
        assert f"\n{name}{{" in page
    assert len(counters) == 21


def test_a_name_is_on_every_sample_and_changes_nothing_else(subnet, daemon, tmp_path):
    with Daemon(subnet, tmp_path, "--name", "hall-2.compute") as named:
        run("promtool", "check", "metrics", input=named.page(), status=0)
        stripped = [re.subn(r'\{fabric="hall-2.compute"\}$|,fabric="hall-2.compute"(?=\}$)', "", key) for key in named.metrics()]
        assert {count for _, count in stripped} == {1} and "fabric=" not in daemon.page()
        assert {re.sub(r'\bid="\d+"', "", key) for key, _ in stripped} == {re.sub(r'\bid="\d+"', "", key) for key in daemon.metrics()}
        assert named.metric("fabscope_ports_watched") == daemon.metric("fabscope_ports_watched") > 0
        assert [alarm["fabric"] for alarm in (*named.alarms(), json.loads(named("alarms json")))] == ["hall-2.compute"] * 2
        assert "fabric" not in daemon.alarms()[0]


@contextmanager
def prometheus(folder, daemons, labels=None):
    """Scrapes the daemons, and runs the shipped rules without their waits. Gives a function for queries."""
    def query(expression):
        try:
            return json.loads(get(f"http://{address}/api/v1/query?{urlencode({'query': expression})}"))["data"]["result"]
        except OSError as error:
            assert getattr(error, "code", 503) == 503 and server.poll() is None, expression
            return []

    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    (folder / "rules.yml").write_text(re.sub(r"(?m)^ +for: \dm\n", "", (PACKAGING / "prometheus/fabscope.rules.yml").read_text()))
    targets = [daemon.url().removeprefix("http://") for daemon in daemons]
    (folder / "prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"}, "rule_files": ["rules.yml"],
        "scrape_configs": [{"job_name": "fabscope", "static_configs": [{"targets": targets, "labels": labels or {}}]}]}))
    with subprocess.Popen(["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                           f"--web.listen-address={address}", "--log.level=error"], cwd=folder) as server:
        try:
            until(lambda: len(query("count_over_time(fabscope_shard[1m]) >= 2")) == len(daemons))
            yield query
        finally:
            server.kill()


def panels(fabric, with_phy=False):
    for panel in json.loads((PACKAGING / "grafana/fabscope.json").read_text())["panels"]:
        for target in panel["targets"]:
            if not with_phy and re.search(r"fabscope_port_\w+_(ber|dbm|celsius)", target["expr"]):
                continue
            yield panel["title"], target["expr"].replace("$__rate_interval", "1m").replace("$switch", ".*").replace("$fabric", fabric)


@needs_register_database
def test_prometheus_joins_two_shards(subnet, tmp_path):
    def start(shard):
        return Daemon(subnet, tmp_path / shard, "--shard", f"{shard}/2", "--module-interval", 1, interval="500ms",
                      env={"HARDWARE": "freeze instant registers"})

    subnet("phy", "init")
    ports = re.findall(r"^(?:SW|CA) +\d+ +(\d+) (0x\w+)", subnet("exec", "ibnetdiscover", "-p"), re.MULTILINE)
    with start("1") as a, start("2") as b, prometheus(tmp_path, (a, b)) as query:
        until(lambda: len(query("fabscope_port_rx_power_dbm")) == len(ports))
        series = [row["metric"] for row in query('{__name__=~"infiniband_.*_port_link_downed_total"}')]
        assert Counter((labels["port"], labels["guid"]) for labels in series) == Counter(ports)
        assert len({labels["instance"] for labels in series}) == 2 and len(ports) >= 64
        for title, expression in panels(".*", with_phy=True):
            assert query(expression.removesuffix(" > 0")), title


@pytest.mark.plain_build
def test_each_fault_of_two_fabrics_fires_once_with_its_fabrics_name(tmp_path):
    """The two have the same GUIDs and node names, so only the fabric's name tells them apart."""
    def await_alerts(*wanted):
        def firing():
            rows = [row["metric"] for row in query('ALERTS{alertstate="firing"}')]
            return sorted((row.get("fabric"), row.get("site"), row.get("kind", row["alertname"])) for row in rows)
        expected = sorted((fabric, "north", kind) for fabric, kind in wanted)
        with suppress(AssertionError):
            until(lambda: firing() == expected)
        assert firing() == expected

    def shard_of(node):
        return any(f'switch="{node}",lid' in key for key in first.metrics())

    for name in ("compute", "storage"):
        (tmp_path / name).mkdir()
    with (Subnet(tmp_path / "compute", hosts=32, radix=8) as compute, Subnet(tmp_path / "storage", hosts=32, radix=8) as storage,
          Daemon(compute, tmp_path / "a", "--name", "compute", "--shard", "1/2") as first,
          Daemon(compute, tmp_path / "b", "--name", "compute", "--shard", "2/2") as second,
          Daemon(storage, tmp_path / "c", "--name", "storage") as whole,
          prometheus(tmp_path, (first, second, whole), {"site": "north"}) as query):
        until(lambda: len(query("count_over_time(fabscope:shards:in_subnet[1m]) >= 2")) == 3)
        await_alerts()

        # A bad cable whose ends are in two shards, and the same cable in the other fabric.
        leaf = next(n for n in range(2, 9) if shard_of(f"leaf00{n}") != shard_of("spine001"))
        for subnet in (compute, storage):
            subnet("set", f"leaf00{leaf}", 5, "SymbolErrorCounter=5000")
            subnet("set", "spine001", leaf, "SymbolErrorCounter=5000")
        for daemon in (first, second, whole):
            daemon.settle()
            assert [alarm["kind"] for alarm in daemon.alarms()] == ["link-errors"]
        until(lambda: len(query("count_over_time(fabscope:alarm:pending[1m]) >= 2")) == 3)
        faults = [("compute", "link-errors"), ("storage", "link-errors")]
        await_alerts(*faults)
        for title, expression in panels(".*"):
            assert query(expression.removesuffix(" > 0")), title
        for title, expression in panels("storage"):
            assert {row["metric"].get("fabric", "storage") for row in query(expression.removesuffix(" > 0"))} == {"storage"}, title

        storage("unlink", "spine004")
        storage("sweep")
        whole.settle()
        [dead_switch] = [alarm for alarm in whole.alarms() if alarm["kind"] != "link-errors"]
        faults.append(("storage", dead_switch["kind"]))
        await_alerts(*faults)

        compute("stop-sm")
        until(lambda: first.settle() or second.settle() or len(first.alarms()) > 1)
        faults.append(("compute", "subnet-manager"))
        await_alerts(*faults)

        second("ack", second.alarms()[0]["id"])
        faults.remove(("compute", "link-errors"))
        await_alerts(*faults)

        whole.process.terminate()
        await_alerts(("compute", "subnet-manager"), ("storage", "FabscopeDown"))
