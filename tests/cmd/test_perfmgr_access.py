"""What other users, other web sites and a hook can get from the daemon."""

import os
import pwd
import re
import shutil
import socket
import stat
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from monitor import Daemon, Subnet, until
from support import FABSCOPE, fabscope, run

NOBODY = pwd.getpwnam("nobody")
AS_NOBODY = ["setpriv", "--reuid", str(NOBODY.pw_uid), "--regid", str(NOBODY.pw_gid), "--clear-groups"]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="acts as another user")
PRIVATE = {".": 0o750, "history.db": 0o640, "history.db-wal": 0o640, "history.db-shm": 0o640, "perfmgr.lock": 0o600,
           "console.sock": 0o600}


@pytest.fixture(scope="module")
def subnet(tmp_path_factory):
    with Subnet(tmp_path_factory.mktemp("lab"), hosts=4) as lab:
        yield lab


@pytest.fixture
def public():
    """A folder that every user can enter, under the usual umask."""
    umask = os.umask(0o022)
    with TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)
    os.umask(umask)


def modes(state):
    return {name: stat.S_IMODE((state / name).stat().st_mode) for name in [".", *os.listdir(state)]}


def port_of(daemon):
    return int(daemon.url().rpartition(":")[2])


def status(daemon, path, *options, user=(), address="127.0.0.1"):
    return int(run(*user, "curl", "-sg", "-m", 60, "--noproxy", "*", "-o", os.devnull, "-w", "%{http_code}", *options,
                   f"http://{address}:{port_of(daemon)}{path}", cwd="/").stdout)


@contextmanager
def nobody_holds(code):
    """Another user runs this Python, and keeps what it took. Gives what it printed."""
    with subprocess.Popen([*AS_NOBODY, "/usr/bin/python3", "-uc", code + "\ninput()"], cwd="/", text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def test_a_new_store_and_an_open_old_one_are_closed_to_others(subnet, public):
    with Daemon(subnet, public) as daemon:
        assert modes(daemon.state) == PRIVATE
    (daemon.state / "perfmgr.lock").unlink()
    run("chmod", "-R", "o+rX", daemon.state, status=0)
    with Daemon(subnet, public) as daemon:
        assert modes(daemon.state) == PRIVATE and daemon.metric("fabscope_history_sweep") == 2


def test_a_directory_with_other_uses_keeps_its_mode(subnet, public):
    (public / "state").mkdir()
    (public / "state/notes").write_text("")
    with Daemon(subnet, public) as daemon:
        assert modes(daemon.state) == {**PRIVATE, ".": 0o755, "notes": 0o644}


def test_a_directory_that_all_share_is_refused_and_left_alone(subnet, public):
    public.chmod(0o1777)
    done = fabscope("perfmgr", "--state-dir", public, "--listen", "none", env=subnet.attached, cwd=subnet.folder, status=3)
    assert "every user can write in" in done.stderr and modes(public) == {".": 0o1777}


@needs_root
@pytest.mark.plain_build
def test_only_the_owner_and_the_group_read_the_store(subnet, public):
    def as_nobody():
        history = run(*AS_NOBODY, program, "history", "--state-dir", daemon.state, cwd="/")
        statuses = {status(daemon, path, user=AS_NOBODY) for path in ("/alarms", "/check")}
        assert len(statuses) == 1
        return history.stderr, [status(daemon, "/fabric", user=AS_NOBODY), *statuses, status(daemon, "/metrics", user=AS_NOBODY)]

    program = shutil.copy(FABSCOPE, public)
    with Daemon(subnet, public) as daemon:
        daemon("sweep")
        assert status(daemon, "/fabric") == 200
        complaint, statuses = as_nobody()
        assert "only its owner and group may read" in complaint and statuses == [403, 403, 200]
        run("chgrp", "-R", NOBODY.pw_gid, daemon.state, status=0)
        assert as_nobody() == ("", [200, 200, 200])
        assert "only its owner" in run(*AS_NOBODY, program, "console", "--state-dir", daemon.state, "disable", status=3).stderr


@needs_root
def test_another_users_locks_do_not_block_the_start(subnet, public):
    with Daemon(subnet, public) as daemon:
        pass
    (daemon.state / "notes").write_text("")
    daemon.state.chmod(0o755)
    with nobody_holds(f"""
import fcntl, os
state = {str(daemon.state)!r}
names = [name for name in [".", *sorted(os.listdir(state))] if os.access(f"{{state}}/{{name}}", os.R_OK)]
for name in names:
    fcntl.flock(os.open(f"{{state}}/{{name}}", os.O_RDONLY), fcntl.LOCK_SH)
print(*names)""") as locked, Daemon(subnet, public) as daemon:
        assert locked == ". notes" and daemon.metric("fabscope_history_sweep") == 2


@needs_root
def test_another_user_on_the_port_does_not_block_the_start(subnet, public):
    code = "import socket; held = socket.create_server(('127.0.0.1', 0)); print(held.getsockname()[1])"
    with ExitStack() as squatter:
        port = squatter.enter_context(nobody_holds(code))
        with Daemon(subnet, public, "--listen", f"127.0.0.1:{port}", wait=False) as daemon:
            until(lambda: not fabscope("console", "--state-dir", daemon.state, "sweep").returncode or daemon.url())
            assert "Address already in use; sweeping without HTTP" in daemon.log() and not daemon.url()
            squatter.close()
            assert until(daemon.url).endswith(port) and daemon.metric("fabscope_sweeps_total")


def test_a_loopback_listener_refuses_a_foreign_host(subnet, tmp_path):
    own = ["localhost", "LocalHost:8080", "localhost.", "127.0.0.1", "127.0.0.2:1", "[::1]", "[::1]:9315", socket.gethostname()]
    foreign = ["other.example", "other.example:9315", "localhost.other.example", "127.0.0.1.other.example", "192.0.2.1",
               "localhost:80@other.example", ":80", "[::2]", "0.0.0.0", "x" * 300]
    with Daemon(subnet, tmp_path) as daemon:
        for path in ("/", "/metrics", "/alarms", "/fabric"):
            assert [status(daemon, path, "-H", f"Host: {host}") for host in ("localhost", "other.example")] == [200, 403]
        assert {host: status(daemon, "/", "-H", f"Host: {host}") for host in own + foreign} == {
            **dict.fromkeys(own, 200), **dict.fromkeys(foreign, 403)}
        assert status(daemon, "/", "--request-target", "http://other.example/metrics") == 403


@needs_root
@pytest.mark.parametrize("listen, address", [("0.0.0.0", "127.0.0.1"), ("[::]", "127.0.0.1"), ("[::]", "[::1]")])
def test_a_public_listener_takes_any_host_but_not_any_local_user(subnet, tmp_path, listen, address):
    if ":" in listen and "0" * 31 + "1" not in run("cat", "/proc/net/if_inet6").stdout:
        pytest.skip("no IPv6")
    with Daemon(subnet, tmp_path, "--listen", f"{listen}:0", wait=False) as daemon:
        until(daemon.url)
        assert status(daemon, "/alarms", "-H", "Host: other.example", address=address) == 200
        assert status(daemon, "/alarms", user=AS_NOBODY, address=address) == 403


def test_the_console_writes_no_file(subnet, tmp_path):
    with Daemon(subnet, tmp_path) as daemon:
        for words in ([daemon.state / "history.db"], ["mach", daemon.state / "history.db"]):
            assert "option not found" in daemon("dump_counters", *words, status=3)
        assert "symbol_err_cnt" in daemon("dump_counters") and modes(daemon.state).keys() == PRIVATE.keys()


@contextmanager
def hook_has_run(subnet, folder, body, *options, prefix=()):
    hook = folder / "hook"
    hook.write_text(body)
    hook.chmod(0o755)
    subnet("set", "leaf001", 2, "SymbolErrorCounter=65535")
    with Daemon(subnet, folder, "--hook", hook, *options, prefix=prefix) as daemon:
        until(lambda: re.search("the hook (exited|was ended)", daemon.log()))
        yield daemon


def test_a_hook_inherits_no_descriptor(subnet, tmp_path):
    body = '#!/bin/sh\nenv -u LD_PRELOAD ls -l /proc/$$/fd\nexit 1\n'
    with hook_has_run(subnet, tmp_path, body, prefix=["bash", "-c", 'exec "$@" 9</dev/null 200</dev/null', "bash"]) as daemon:
        assert os.path.exists(f"/proc/{daemon.process.pid}/fd/200")
        files = dict(re.findall(r"the hook says: .* (\d+) -> (\S+)", daemon.log()))
        assert {fd: target.partition(":")[0] for fd, target in files.items() if target != str(tmp_path / "hook")} == {
            "0": "/memfd", "1": "pipe", "2": "pipe"}


@pytest.mark.parametrize("command, ending", [
    ("head -c 1000000 /dev/zero", "printed 995919 more bytes\n.*exited with status 1"),
    ("yes | head -n 500 >&2", "printed 922 more bytes\n.*exited with status 1"),
    ("yes", r"printed \d+ more bytes\n.*ended by signal 9"),
])
def test_a_hooks_output_is_bounded_and_stays_text(subnet, tmp_path, command, ending):
    body = f"#!/bin/sh\nprintf '\\033[2Jfirst line\\n'\n{command}\nexit 1\n"
    with hook_has_run(subnet, tmp_path, body, "--hook-timeout", 1 if command == "yes" else 60) as daemon:
        log = daemon.log()
        assert re.search(ending, log) and "first line" in log and "\033" not in log and len(log) < 8000
