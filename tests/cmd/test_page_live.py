"""The page that perfmgr serves."""

import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from monitor import Daemon, Subnet, get
from test_page_file import model


def test_it_follows_the_sweeps_and_shows_what_only_alarms_know(tmp_path):
    with Subnet(tmp_path, hosts=12, radix=8) as subnet, Daemon(subnet, tmp_path) as daemon:
        url = daemon.url() + "/fabric"
        first = model(get(url))
        assert (first["status"], first["fabric"]["switches"], first["reload_seconds"]) == ("ok", 5, 600)

        subnet("set", "leaf001", 5, "SymbolErrorCounter=900")
        subnet("unlink", "leaf003")
        daemon.settle()
        with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as impatient:
            impatient.sendall(b"GET /fabric HTTP/1.1\r\n\r\n")
        with ThreadPoolExecutor(4) as pool:
            [page] = set(pool.map(get, [url] * 4))
        data = model(page)
        assert data["fabric"]["switches"] == 4
        assert {alarm["kind"] for alarm in daemon.alarms()} <= {finding["kind"] for finding in data["findings"]}
        assert any("leaf003" in finding["summary"] for finding in data["findings"])
        assert [finding["kind"] for finding in data["findings"]].count("link-errors") == 1
        port = data["nodes"]["first_port"][data["nodes"]["name"].index("leaf001")] + 5
        assert [errors for at, _, errors, _ in data["history"]["events"] if at == port and errors > 0] == [900]
