"""/metrics, the alert rules and the dashboard, under Debian's Prometheus."""

import json
import re
import socket
import subprocess
from collections import Counter
from urllib.error import HTTPError
from urllib.parse import urlencode

import pytest
from monitor import Daemon, Subnet, get, until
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


def test_prometheus_joins_two_shards(subnet, tmp_path):
    def query(expression):
        try:
            return json.loads(get(f"http://{address}/api/v1/query?{urlencode({'query': expression})}"))["data"]["result"]
        except OSError as error:
            assert getattr(error, "code", 503) == 503 and prometheus.poll() is None, expression
            return []

    ports = re.findall(r"^(?:SW|CA) +\d+ +(\d+) (0x\w+)", subnet("exec", "ibnetdiscover", "-p"), re.MULTILINE)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with Daemon(subnet, tmp_path / "a", "--shard", "1/2") as a, Daemon(subnet, tmp_path / "b", "--shard", "2/2") as b:
        (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [{
            "job_name": "fabscope", "scrape_interval": "1s",
            "static_configs": [{"targets": [shard.url().removeprefix("http://") for shard in (a, b)]}]}]}))
        with subprocess.Popen(["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                               f"--web.listen-address={address}", "--log.level=error"], cwd=tmp_path) as prometheus:
            try:
                until(lambda: len(query("count_over_time(fabscope_shard[1m]) >= 2")) == 2)
                series = [row["metric"] for row in query('{__name__=~"infiniband_.*_port_link_downed_total"}')]
                assert Counter((labels["port"], labels["guid"]) for labels in series) == Counter(ports)
                assert len({labels["instance"] for labels in series}) == 2 and len(ports) >= 64
                for panel in json.loads((PACKAGING / "grafana/fabscope.json").read_text())["panels"]:
                    for target in panel["targets"]:
                        expression = target["expr"].replace("$__rate_interval", "1m").replace("$switch", ".*")
                        assert query(expression), panel["title"]
            finally:
                prometheus.kill()
