"""A simulated subnet, a perfmgr in it, and a terminal: what the tests of monitoring share."""

import json
import os
import re
import shlex
import signal
import struct
import subprocess
import time
import urllib.request
import zlib
from contextlib import contextmanager

from support import BUILD, FABSCOPE, LAB, fabscope, run

HARDWARE = BUILD / "libhardware.so"
LOCAL = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def until(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def get(url):
    with LOCAL.open(url, timeout=60) as reply:
        return reply.read().decode()


def row_checksum(*values):
    """As docs/history-format.md defines it."""
    data = b""
    for value in values:
        if isinstance(value, (str, bytes)):
            raw = value.encode() if isinstance(value, str) else value
            data += struct.pack("<Bq", 3 if isinstance(value, str) else 4, len(raw)) + raw
        else:
            data += struct.pack("<Bq", 5 if value is None else 1, value or 0)
    return zlib.crc32(data)


def seal(db, table):
    """Gives each row the checksum that fits it."""
    db.create_function("crc", -1, row_checksum)
    db.execute(f"UPDATE {table} SET crc = crc({', '.join(row[1] for row in db.execute(f'PRAGMA table_info({table})').fetchall()[:-1])})")


def redate(db, changes):
    """Changes the times of a history's sweeps by SQL, and those of its topologies to match."""
    db.execute("UPDATE sweeps SET " + changes)
    db.execute("UPDATE topologies SET (time_ms, clock_ms) ="
               " (SELECT min(time_ms), min(clock_ms) FROM sweeps WHERE topology = topologies.id)")
    seal(db, "sweeps")
    seal(db, "topologies")


class Subnet:
    """A fat tree under OpenSM. Reading its data counters does not change them."""

    def __init__(self, folder, hosts=8, radix=4, options=(), rename=(), net=None):
        self.folder = folder
        net = net or run(LAB / "mknet", "fattree", "--hosts", hosts, "--radix", radix, status=0).stdout
        for old, new in rename:
            net = net.replace(old, new)
        (folder / "fabric.net").write_text(net, errors="surrogateescape")
        self.env = dict(os.environ, HARDWARE="freeze instant", LAB_PRELOAD=str(HARDWARE), LAB_SM_PRELOAD=str(HARDWARE))
        self.env["LAB"] = self("up", *options, "fabric.net").strip()
        self.attached = dict(line.split("=", 1) for line in self("exec", "env", "-0").split("\0") if line)

    def __call__(self, *words):
        return run(LAB / "lab", *words, env=self.env, cwd=self.folder, status=0).stdout

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self("down")

    def counter(self, node, port, name):
        return int(re.search(name + r":\.+(\d+)", self("exec", "perfquery", self("lid", node).strip(), port))[1])


class Daemon:
    """`fabscope perfmgr`. Unless told otherwise, it sweeps once and then only when asked."""

    def __init__(self, subnet, folder, *options, interval="1d", env=None, wait=True, prefix=()):
        folder.mkdir(exist_ok=True)
        self.state, self.log_path = folder / "state", folder / "log"
        command = [*prefix, FABSCOPE, "perfmgr", "--state-dir", self.state, "--listen", "127.0.0.1:0", *options]
        command += ["--interval", interval] if interval else []
        with open(self.log_path, "w") as log:
            self.process = subprocess.Popen([str(word) for word in command], cwd=folder, stdin=subprocess.DEVNULL,
                                            env={**(subnet.attached if subnet else os.environ), **(env or {})},
                                            stdout=log, stderr=log)
        if wait:
            try:
                until(lambda: self.url() and self.metric("fabscope_sweeps_total"))
            except BaseException:
                self.kill()
                raise

    def log(self):
        return self.log_path.read_text()

    def url(self):
        assert self.process.poll() is None, self.log()
        match = re.search(r"serving (http://\S+)/metrics", self.log())
        return match and match[1]

    def page(self):
        return get(self.url() + "/metrics")

    def metrics(self):
        lines = self.page().splitlines()
        return {line.rpartition(" ")[0]: float(line.rpartition(" ")[2]) for line in lines if line[0] != "#"}

    def metric(self, name):
        """The fabric's name may be left out."""
        return {re.sub(r'{fabric="[^"]*"}$', "", key): value for key, value in self.metrics().items()}[name]

    def port(self, name, node, port):
        """A counter of a switch's port, or None if it is not exported."""
        metrics = self.metrics()
        guid = next(re.search("0x[0-9a-f]+", key)[0] for key in metrics if f'switch="{node}",lid' in key)
        return metrics.get(f'infiniband_switch_port_{name}_total{{guid="{guid}",port="{port}"}}')

    def __call__(self, *words, status=0):
        return fabscope("console", "--state-dir", self.state, *words, status=status).stdout

    @contextmanager
    def asking(self, *words):
        """A console command that runs beside the block."""
        with subprocess.Popen([FABSCOPE, "console", "--state-dir", self.state, *words], stdout=subprocess.DEVNULL) as console:
            yield
            assert console.wait(120) == 0

    def settle(self):
        """Sweep until alarms no longer wait for a new topology."""
        for command in ("sweep", "sweep", "rediscover", "sweep"):
            self(command)

    def alarms(self):
        return json.loads(get(self.url() + "/alarms"))

    def history(self, *words, status=0):
        return fabscope("history", "--state-dir", self.state, *words, status=status)

    def await_sweeps(self, count):
        goal = self.metric("fabscope_sweeps_total") + count
        until(lambda: self.metric("fabscope_sweeps_total") >= goal)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            print(self.log())
        self.process.terminate()
        try:
            assert self.process.wait(30) == 0 or failure, (self.process.returncode, self.log())
        finally:
            self.kill()


class Terminal:
    """A command in a tmux of its own. When it ends, its status is shown."""

    def __init__(self, folder, *command, columns=100, rows=24, env=None):
        # A server that is told to exit lingers, so each has its own socket.
        self.folder, self.socket = folder, f"tmux-{time.monotonic_ns()}.sock"
        words = ["env", "LC_ALL=C.UTF-8", *(f"{name}={value}" for name, value in (env or {}).items()), *command]
        self.status = folder / f"{self.socket}.status"
        script = f"""trap : INT TERM; "$@"; status=$?; trap '' TERM
                     echo status $status; echo $status >{shlex.quote(str(self.status))}; sleep 600"""
        self.group = int(self.tmux("new-session", "-dP", "-F", "#{pane_pid}", "-x", columns, "-y", rows,
                                   "sh", "-c", script, "sh", *words))

    def tmux(self, *words):
        return run("tmux", "-u", "-f", "/dev/null", "-S", self.socket, *words, cwd=self.folder, status=0).stdout

    def keys(self, *keys):
        self.tmux("send-keys", *keys)

    def shows(self, pattern):
        """Waits for the pattern, and gives the screen's lines."""
        screen = ""

        def matches():
            nonlocal screen
            screen = self.tmux("capture-pane", "-p")
            return re.search(pattern, screen, re.MULTILINE)
        try:
            until(matches, 30)
        except AssertionError:
            raise AssertionError(f"no {pattern!r} in:\n{screen}") from None
        return screen.splitlines()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # The command must end first: a hangup's SIGCONT during LeakSanitizer's check leaves it spinning for good.
        try:
            os.killpg(self.group, signal.SIGTERM)
            status = until(lambda: self.status.exists() and self.status.read_text())
            assert int(status) != 99, self.tmux("capture-pane", "-p", "-S", "-200")
        finally:
            self.tmux("kill-server")
