"""The limits of perfmgr and its clients from both sides, and what they do on a closed pipe or a full disk."""

import base64
import math
import os
import random
import re
import resource
import select
import signal
import socket
import subprocess
import time
from contextlib import ExitStack

import pytest
from monitor import Daemon, Subnet, Terminal, until
from support import FABSCOPE, SANITIZED, capped, fabscope

CAPPED = ["prlimit", "--cpu=20", *([] if SANITIZED else [f"--as={3 << 30}"])]


@pytest.fixture(scope="module")
def subnet(tmp_path_factory):
    with Subnet(tmp_path_factory.mktemp("lab"), hosts=4) as lab:
        yield lab


@pytest.fixture(scope="module")
def daemon(subnet, tmp_path_factory):
    with Daemon(subnet, tmp_path_factory.mktemp("daemon"), prefix=CAPPED) as running:
        running("sweep")
        yield running


def console_client(daemon):
    client, folder = socket.socket(socket.AF_UNIX), os.open(daemon.state, os.O_PATH)
    client.connect(f"/proc/self/fd/{folder}/console.sock")
    client.settimeout(60)
    os.close(folder)
    return client


def http_client(daemon, path=None, headers=""):
    client = socket.socket()
    # These keep the kernel's buffers small at both ends, so that what is not read stays with the daemon.
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
    client.connect(("127.0.0.1", int(daemon.url().rpartition(":")[2])))
    client.settimeout(60)
    if path:
        client.sendall(f"GET {path} HTTP/1.1\r\n{headers}\r\n".encode())
    return client


def status_of(client):
    return int(client.recv(12).split()[1])


def status_now(daemon, path, headers=""):
    with http_client(daemon, path, headers) as client:
        return status_of(client)


def give_names(subnet, folder, name_of):
    """Huge names make huge pages of a small fabric."""
    guids = re.findall(r"^(?:switch|ca)guid=(0x\w+)", subnet("exec", "ibnetdiscover"), re.MULTILINE)
    (folder / "names").write_text("".join(f'{guid} "{name_of(guid)}"\n' for guid in guids))


@pytest.mark.parametrize("option, at, past", [
    ("shard", "1024/1024", "1/1025"), ("max-size", "1MB", "999999"), ("max-size", "10TB", "10000000000001"),
    ("interval", "1ms", "0.4ms"), ("interval", "1d", "86400001ms"), ("quiet-time", "100ms", "99ms"),
    ("quiet-time", "366d", "31622401"), ("hook-timeout", "1d", "86401"), ("hook-rate", "6000", "6001"),
    ("window", "256", "257"), ("timeout", "600000", "600001"), ("listen", ":65535", ":65536"),
    pytest.param("ca", "x" * 4095, "x" * 4096, id="text"),
])
def test_the_range_of_an_option(tmp_path, option, at, past):
    def refusal(value):
        """The hook is looked for once all options are read, and before anything is opened."""
        (tmp_path / "conf").write_text(f"hook = absent\n{option} = {value}\n")
        return fabscope("perfmgr", "-c", "conf", cwd=tmp_path, preexec_fn=capped, status=3).stderr

    assert "the hook must be" in refusal(at)
    assert f"conf:2: {option} takes" in refusal(past)


def test_the_last_of_1024_shards_runs(subnet, tmp_path):
    with Daemon(subnet, tmp_path, "--shard", "1024/1024", prefix=CAPPED) as daemon:
        assert (daemon.metric("fabscope_shard"), daemon.metric("fabscope_ports_watched")) == (1024, 0)


def test_the_length_of_a_command(daemon):
    assert daemon("pc" + "leaf001:1".rjust(4093)).startswith('"leaf001"')
    done = fabscope("console", "--state-dir", daemon.state, "pc" + "leaf001:1".rjust(4094), status=3)
    assert "under 4096 bytes" in done.stderr
    with console_client(daemon) as client:
        client.sendall(b"x" * 4097)
        assert client.recv(100) == b"3The line is too long\n\0"


def test_the_clients_of_the_console(daemon):
    with ExitStack() as clients:
        for _ in range(31):
            clients.enter_context(console_client(daemon))
        assert "Enabled" in daemon("status")
        last = clients.enter_context(console_client(daemon))
        assert "Too many clients" in daemon("status", status=3)
        last.sendall(b"status\n")
        assert last.recv(12) == b"0Performance"
    until(lambda: fabscope("console", "--state-dir", daemon.state, "status").returncode == 0)


def test_the_headers_of_a_request(daemon):
    room = (16 << 10) - len("GET / HTTP/1.1") - len("X: ")  # line ends do not count
    assert [status_now(daemon, "/", f"X: {'x' * size}\r\n") for size in (room, room + 1)] == [200, 400]


@pytest.mark.plain_build
@pytest.mark.parametrize("name_bytes, by_count", [(1_000_000, True), (600_000, False)])
def test_unread_pages(subnet, tmp_path, name_bytes, by_count):
    give_names(subnet, tmp_path, lambda guid: guid.ljust(name_bytes, "x"))
    with Daemon(subnet, tmp_path, "--node-name-map", "names", prefix=CAPPED, wait=False) as daemon:
        until(daemon.url)
        daemon("sweep")
        fill = math.ceil((256 << 20) / len(daemon.page()))
        assert (fill < 8) == by_count
        with ExitStack() as clients:
            statuses = [status_of(clients.enter_context(http_client(daemon, "/metrics"))) for _ in range(max(fill, 8) + 1)]
            assert statuses == [200] * max(fill, 8) + [503]
        until(lambda: status_now(daemon, "/") == 200)


@pytest.mark.plain_build
def test_unread_drawings(subnet, tmp_path):
    # A drawing is compressed, and must be more than the kernel takes into a socket's buffer.
    chance = random.Random(1)
    give_names(subnet, tmp_path, lambda guid: base64.b64encode(chance.randbytes(60_000)).decode())
    with Daemon(subnet, tmp_path, "--node-name-map", "names", prefix=CAPPED) as daemon:
        with ExitStack() as clients:
            statuses = [daemon("sweep") and status_of(clients.enter_context(http_client(daemon, "/fabric"))) for _ in range(9)]
            assert statuses == [200] * 8 + [503]
        until(lambda: status_now(daemon, "/fabric") == 200)


def test_requests_that_wait_for_the_page(subnet, tmp_path):
    settings = tmp_path / "settings"
    settings.write_text("")
    with Daemon(subnet, tmp_path, "--settings", settings, prefix=CAPPED) as daemon, ExitStack() as stack:
        # Drawing reads the settings, so it now waits for us.
        settings.unlink()
        os.mkfifo(settings)
        clients = [stack.enter_context(http_client(daemon, "/fabric")) for _ in range(33)]
        [refused] = select.select(clients, [], [], 60)[0]
        assert status_of(refused) == 503 and daemon.metric("fabscope_sweeps_total")
        settings.write_text("# none\n")
        assert [status_of(client) for client in clients if client is not refused] == [200] * 32


@pytest.mark.skipif(not os.environ.get("FS_SLOW"), reason="waits 20 s; set FS_SLOW=1")
def test_idle_clients_are_dropped_after_20_s(daemon):
    start = time.monotonic()
    with console_client(daemon) as console, http_client(daemon) as http:
        assert not select.select([console, http], [], [], 19)[0]
        assert console.recv(1) == http.recv(1) == b"" and time.monotonic() - start < 25


@pytest.mark.parametrize("command", ["console dump_counters", "console", "history", "history --csv", "history --json --step 0"])
def test_a_full_disk_and_a_closed_pipe(daemon, command):
    def into(stdout):
        return subprocess.run([FABSCOPE, *command.split(), "--state-dir", daemon.state], input="status\nnodes\n",
                              stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=60)

    with open("/dev/full", "w") as full:
        done = into(full)
    assert done.returncode == 3 and "No space left" in done.stderr
    reader, writer = os.pipe()
    os.close(reader)
    assert into(writer).returncode == -signal.SIGPIPE
    os.close(writer)


def test_commands_that_cannot_be_read_are_an_error(daemon, tmp_path):
    folder = os.open(tmp_path, os.O_RDONLY)
    assert "cannot read the commands" in fabscope("console", "--state-dir", daemon.state, stdin=folder, status=3).stderr
    os.close(folder)


@pytest.mark.parametrize("redirection", [">/dev/full", "| true"])
def test_top_draws_only_on_a_terminal(daemon, tmp_path, redirection):
    with Terminal(tmp_path, "bash", "-o", "pipefail", "-c", f'"$@" {redirection}', "bash", FABSCOPE, "top", "--state-dir",
                  daemon.state) as terminal:
        terminal.shows("needs a terminal.*\nstatus 3")


@pytest.mark.parametrize("command, drawn", [("top", b"q quit"), ("console", b"fabscope>")])
def test_a_lost_terminal_ends_the_command_though_no_signal_comes(daemon, command, drawn):
    ours, theirs = os.openpty()
    process = subprocess.Popen([FABSCOPE, command, "--state-dir", daemon.state], stdin=theirs, stdout=theirs, stderr=theirs,
                               env={**os.environ, "TERM": "xterm"}, start_new_session=True)
    os.close(theirs)
    try:
        with open(ours, "rb", buffering=0) as screen:
            shown = b""
            while drawn not in shown:
                assert select.select([screen], [], [], 30)[0], shown
                shown += screen.read(4096)
        assert process.wait(30) == 0
    finally:
        process.kill()
        process.wait()


def test_top_ends_when_it_cannot_keep_its_sweeps(subnet, tmp_path):
    env = {name: subnet.attached[name] for name in ("LD_PRELOAD", "SIM_HOST", "IBSIM_SOCKNAME", "ASAN_OPTIONS")}
    with Terminal(tmp_path, "prlimit", "--fsize=300000", FABSCOPE, "top", "--interval", "0.01", columns=300,
                  env={**env, "TMPDIR": tmp_path}) as terminal:
        terminal.shows("cannot keep the sweeps.*TMPDIR\nstatus 3")
    assert not list(tmp_path.glob("fabscope-top.*"))


def test_a_store_that_cannot_be_made_stops_the_start_and_harms_no_later_one(subnet, tmp_path):
    done = fabscope("perfmgr", "--state-dir", "state", "--listen", "none", env=subnet.attached, cwd=tmp_path, status=3,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert "state/history.db" in done.stderr
    with Daemon(subnet, tmp_path) as daemon:
        assert daemon.metric("fabscope_history_sweep") == 1


@pytest.mark.parametrize("log", ["/dev/full", "pipe"])
def test_a_log_that_cannot_be_written_stops_nothing(subnet, tmp_path, log):
    reader, writer = os.pipe() if log == "pipe" else (os.open(os.devnull, os.O_RDONLY), os.open(log, os.O_WRONLY))
    os.close(reader)
    with subprocess.Popen([FABSCOPE, "perfmgr", "--state-dir", "state", "--listen", "none"], env=subnet.attached,
                          cwd=tmp_path, stdin=subprocess.DEVNULL, stdout=writer, stderr=writer) as process:
        os.close(writer)
        try:
            until(lambda: process.poll() is not None or
                  not fabscope("console", "--state-dir", "state", "sweep", cwd=tmp_path).returncode)
        finally:
            process.terminate()
    assert process.returncode == 0
