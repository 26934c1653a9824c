"""Plays the kernel and the wire: takes MADs from the preloaded library, and answers them when they are due."""

import heapq
import itertools
import json
import select
import socket
import struct
import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from typing import BinaryIO, TextIO

from . import agents, layouts, sa
from .counters import Answer, Counters
from .fabric import Fabric, Port

HEADER = struct.Struct("=5I8s2sB25xH6x")  # struct ib_user_mad
MAD = struct.Struct(">BBBBHHQH2xI")
CLASSES = {0x01: "sma", 0x81: "sma", 0x03: "sa", 0x04: "pma", 0x06: "dma", 0x32: "pa"}
DATA_OFFSETS = {0x01: 32, 0x81: 176, 0x03: 56, 0x04: 24, 0x06: 64, 0x32: 56}
P_KEYS = [0x8001, 0x7fff, 0xffff]
GSI = struct.pack(">II", 1, 0x80010000)  # queue pair and Q_Key
GET, SET, GET_TABLE, ETIMEDOUT = 0x01, 0x02, 0x12, 110
# The unanswered sends that Linux allows an agent, by class: get_sol_fc_max_outstanding() in its mad.c.
KERNEL_LIMITS = {0x01: 128, 0x81: 128, 0x03: 16}
LATE_FAULTS = {"die": "drop", "unplug": "unplug"}  # what each does once its count is used up
COUNTED_FAULTS = ("busy", "lose")


@dataclass
class Query:
    service: str
    lid: int  # of the node that it is about; 0 for a whole table
    port: int
    method: int
    attribute: int
    modifier: int
    mask: int
    data: bytes


@dataclass
class Fault:
    """What happens to the queries that match SERVICE[:ATTRIBUTE[:LID[:PORT]]]."""
    kind: str
    pattern: list[str]
    value: int

    def matches(self, query: Query) -> bool:
        numbers = zip(self.pattern[1:], (query.attribute, query.lid, query.port))
        return self.pattern[0] == query.service and all(word == "*" or int(word, 0) == have for word, have in numbers)


@dataclass
class Client:
    channel: socket.socket
    agents: dict[int, list[int]] = field(default_factory=dict)
    received: bytes = b""
    unsent: bytearray = field(default_factory=bytearray)
    unanswered: Counter[bytes] = field(default_factory=Counter)  # by agent
    backlog: defaultdict[bytes, deque[tuple[bytes, bytes]]] = field(default_factory=lambda: defaultdict(deque))


def parse(mad: bytes, lid: int) -> Query:
    _, mgmt_class, _, method, _, _, _, attribute, modifier = MAD.unpack_from(mad)
    service, data = CLASSES[mgmt_class], mad[DATA_OFFSETS[mgmt_class]:]
    mask = int.from_bytes(mad[48:56], "big") if service == "sa" else 0
    port = modifier & 255 if service == "sma" else data[0] if service == "pma" and data else 0
    if service in ("sa", "pa"):
        named = mask & 1 and attribute in sa.BY_LID or service == "pa" and attribute in (0xa3, 0xa4)
        lid, port = struct.unpack(">IB", data[:5].ljust(5, b"\0")) if named else (0, 0)
    return Query(service, lid, port, method, attribute, modifier, mask, data)


class Server:
    def __init__(self, fabric: Fabric, local: Port, administrator: sa.Administrator, counters: Counters,
                 faults: list[Fault], latency: float, log: TextIO | None, tally: BinaryIO | None) -> None:
        self.fabric, self.local, self.administrator, self.counters = fabric, local, administrator, counters
        self.faults, self.latency, self.log, self.tally = faults, latency, log, tally
        self.due: list[tuple[float, int, Client, bytes]] = []
        # The PA's answers, so that a benchmark measures the latency and not Python.
        self.repeatable: dict[bytes, bytes] = {}
        self.order = itertools.count()
        self.at_lid: Counter[bytes] = Counter()  # the requests that each LID has yet to answer, of all clients

    def note(self, **entry: object) -> None:
        if self.log:
            print(json.dumps(entry), file=self.log, flush=True)

    def table(self, query: Query, base_version: int, faults: dict[str, int]) -> tuple[int, bytes, int]:
        """The status, the records and the distance between them."""
        if query.attribute != 0x01 and (base_version == 1) != (query.attribute in sa.INFINIBAND_LAYOUT):
            return layouts.BAD_VERSION, b"", 0
        records = self.administrator.records(query.attribute, query.mask, query.data)
        if records is None:
            return layouts.BAD_ATTRIBUTE, b"", 0
        if not records or "empty" in faults:
            return layouts.SA_NO_RECORDS if query.method == GET else 0, b"", 0
        if "unplug" in faults:
            ends = layouts.LINK_RECORD.unpack(records[0])
            back = layouts.LINK_RECORD.pack(FromLID=ends["ToLID"], FromPort=ends["ToPort"],
                                            ToLID=ends["FromLID"], ToPort=ends["FromPort"])
            records = [record for record in records[1:] if record != back]
        size = (len(records[0]) + 7) // 8 * 8 + faults.get("pad", 0)
        if size != len(records[0]):
            records = [record[:size].ljust(size, b"\0") for record in records]
        return 0, b"".join(records) * faults.get("repeat", 1), size

    def agent(self, query: Query, end: Port) -> Answer:
        if query.service == "pa":
            return self.counters.administrator(query.method, query.attribute, query.data)
        if query.service == "pma":
            agents.port_of(end, query.port)
            return self.counters.agent(query.lid, query.method, query.attribute, query.modifier, query.data)
        if query.method != GET:
            return layouts.BAD_ATTRIBUTE, b""
        return (agents.subnet_agent if query.service == "sma" else agents.device_agent)(
            end, query.attribute, query.modifier)

    @staticmethod
    def answer_as_infiniband(mad: bytes, query: Query, end: Port) -> bytes:
        """Of InfiniBand's SMPs only NodeInfo is known, whose BaseVersion then tells the fabric."""
        info = layouts.NODE_INFO.pack(end.node_info())
        status = (0 if query.attribute == 0x11 else layouts.BAD_ATTRIBUTE) | (0x8000 if mad[1] == 0x81 else 0)
        return mad[:3] + struct.pack(">BH", 0x81, status) + mad[6:64] + (info[:4] + info[8:]).ljust(192, b"\0")

    def answer(self, mad: bytes, query: Query, end: Port, faults: dict[str, int]) -> bytes:
        size = 0
        if (mad[0], query.service) == (1, "sma"):
            return self.answer_as_infiniband(mad, query, end)
        if "refuse" in faults or "busy" in faults:
            status, data = faults.get("refuse", layouts.BUSY), b""
        elif query.service == "sa":
            status, data, size = self.table(query, mad[0], faults)
        else:
            status, data = self.agent(query, end)
            size = len(data) if query.method == GET_TABLE else 0  # opareport wants 0 in a single answer
            data = b"" if "empty" in faults else data
        header = bytearray(mad[:DATA_OFFSETS[mad[1]]].ljust(DATA_OFFSETS[mad[1]], b"\0"))
        header[3] = 0x81 if query.method == SET else 0x92 if query.method == 0x13 else query.method | 0x80
        header[4:6] = (status | (0x8000 if mad[1] == 0x81 else 0)).to_bytes(2, "big")
        if query.service in ("sa", "pa"):
            if query.method >= GET_TABLE:
                header[24:36] = struct.pack(">BBBBII", 1, 1, 7, 0, 1, len(data) + 20)
            header[44:46] = (size // 8).to_bytes(2, "big")
        whole = bytes(header) + data
        return whole.ljust(256, b"\0") if mad[0] == 1 and query.method < GET_TABLE else whole

    def addressee(self, mad: bytes, lid: int, queue: bytes, p_key: int) -> Port | None:
        """Who receives it. As on hardware, a wrong address, queue pair or P_Key gets no answer."""
        if mad[1] == 0x81:
            return self.local if mad[7] == 0 and not any(queue[:4]) else None
        end, service = self.fabric.by_lid.get(lid), CLASSES[mad[1]]
        if any(queue[:4]) if service == "sma" else queue != GSI:
            return None
        if service in ("sa", "pa") and end is not self.fabric.master:
            return None
        return end if p_key == 0xffff or service == "dma" or (p_key, service) == (0x7fff, "sa") else None

    def faults_of(self, query: Query) -> dict[str, int]:
        found = {}
        for fault in self.faults:
            if fault.matches(query) and fault.kind in LATE_FAULTS:
                fault.value -= 1
                if fault.value < 0:
                    found[LATE_FAULTS[fault.kind]] = 1
            elif fault.matches(query) and (fault.kind not in COUNTED_FAULTS or fault.value):
                found[fault.kind] = fault.value
                fault.value -= fault.kind in COUNTED_FAULTS
        return found

    def take(self, client: Client, header: bytes, mad: bytes, now: float) -> None:
        agent, registers, timeout, retries, _, queue, address, sl, p_key_index = HEADER.unpack(header)
        if registers:
            client.agents[agent] = [int(word) for word in mad.split()]
            self.note(register=client.agents[agent])
            return
        if timeout and client.unanswered[header[:4]] == KERNEL_LIMITS.get(mad[1]):
            client.backlog[header[:4]].append((header, mad))
            self.note(held_back=CLASSES[mad[1]])
            return
        if timeout:
            client.unanswered[header[:4]] += 1
            self.at_lid[address] += 1
        if self.tally:
            self.tally.write(b".")
        question = header[8:] + mad[:8] + mad[16:]
        if timeout and (reply := self.repeatable.get(question)):
            message = header[:4] + struct.pack("=12xI", len(reply)) + header[20:] + reply[:8] + mad[8:16] + reply[16:]
            heapq.heappush(self.due, (now + self.latency, next(self.order), client, message))
            return
        lid = int.from_bytes(address, "big")
        p_key = P_KEYS[p_key_index] if p_key_index < len(P_KEYS) else 0
        query = parse(mad, lid)
        if self.log:
            self.note(service=query.service, method=query.method, attribute=query.attribute, modifier=query.modifier,
                      mask=query.mask, lid=query.lid, port=query.port, to=lid, queue=queue.hex(), sl=sl, p_key=p_key,
                      agent=client.agents.get(agent), length=len(mad), data=query.data.rstrip(b"\0").hex(),
                      header=(mad[:8] + mad[16:DATA_OFFSETS[mad[1]]]).hex(), timeout=timeout, retries=retries,
                      at_lid=self.at_lid[address], busy_lids=len(self.at_lid))
        faults = self.faults_of(query)
        end = self.addressee(mad, lid, queue, p_key)
        lost = 0
        while "lose" in faults and lost < retries:  # the kernel sends it again, under the same ID
            lost, faults = lost + 1, self.faults_of(query)
        delay = self.latency + (lost * timeout + faults.get("delay", 0)) / 1000
        patience = timeout * (retries + 1) / 1000
        if not timeout:
            return
        if end and not faults.keys() & {"drop", "lose"} and delay < patience:
            reply, status = self.answer(mad, query, end, faults), 0
            if query.method == SET:
                self.repeatable.clear()
            elif query.service == "pa" and not (self.faults or self.log or self.counters.growth):
                self.repeatable[question] = reply
        else:
            reply, status, delay = mad[:MAD.size], ETIMEDOUT, patience
        message = HEADER.pack(agent, status, 0, 0, len(reply), queue, address, sl, p_key_index) + reply
        heapq.heappush(self.due, (now + delay, next(self.order), client, message))

    def conclude(self, client: Client, message: bytes) -> None:
        """Ends a send with its reply or its timeout, which makes room for one that was held back."""
        agent, address = message[:4], message[28:30]
        client.unsent += message
        client.unanswered[agent] -= 1
        self.at_lid[address] -= 1
        if not self.at_lid[address]:
            del self.at_lid[address]
        if client.backlog[agent] and client.channel.fileno() >= 0:
            self.take(client, *client.backlog[agent].popleft(), time.monotonic())

    def receive(self, client: Client) -> bool:
        """Returns whether the client is still there."""
        try:
            more = client.channel.recv(1 << 16)
        except ConnectionError:
            return False
        data, at, now = client.received + more, 0, time.monotonic()
        while len(data) - at >= HEADER.size:
            stop = at + HEADER.size + HEADER.unpack_from(data, at)[4]
            if stop > len(data):
                break
            self.take(client, data[at:at + HEADER.size], data[at + HEADER.size:stop], now)
            at = stop
        client.received = data[at:]
        return bool(more)

    def serve(self, listener: socket.socket, stop: int) -> None:
        """Until the descriptor `stop` is readable."""
        clients: dict[int, Client] = {}
        while True:
            wait = max(self.due[0][0] - time.monotonic(), 0) if self.due else None
            readable, _, _ = select.select([listener.fileno(), stop, *clients],
                                           [fd for fd, client in clients.items() if client.unsent], [], wait)
            for fd in readable:
                if fd == stop:
                    return
                if fd == listener.fileno():
                    channel = listener.accept()[0]
                    channel.setblocking(False)
                    clients[channel.fileno()] = Client(channel)
                elif not self.receive(clients[fd]):
                    clients.pop(fd).channel.close()
            while self.due and self.due[0][0] <= time.monotonic():
                self.conclude(*heapq.heappop(self.due)[2:])
            for client in clients.values():
                try:
                    if client.unsent:
                        del client.unsent[:client.channel.send(client.unsent)]
                except (BlockingIOError, ConnectionError):
                    pass
