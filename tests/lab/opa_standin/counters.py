"""The performance administrator and each node's performance agent, over one set of counters."""

import time
from collections import defaultdict
from dataclasses import dataclass

from . import layouts
from .fabric import Fabric, Port
from .layouts import Values

Answer = tuple[int, bytes]  # status and data
IMAGE_SECONDS = 60
FROZEN = 1 << 32
TIMED = 2**64 - 1
DELTA, USER_COUNTERS = 1, 8


@dataclass
class Growth:
    counter: str
    amount: int
    per_second: bool  # otherwise before each reading
    since: float


class Counters:
    def __init__(self, fabric: Fabric, images: int) -> None:
        self.fabric = fabric
        self.images = images  # the last was taken at the snapshot's time
        self.growth: dict[Port, list[Growth]] = defaultdict(list)

    def read(self, port: Port) -> Values:
        now = time.monotonic()
        for growth in self.growth.get(port, ()):
            more = int(growth.amount * (now - growth.since)) if growth.per_second else growth.amount
            growth.since += more / growth.amount
            port.counters[growth.counter] = port.counters.get(growth.counter, 0) + more
        lanes_down = (port.info.get("LinkWidthActive_Int", 0).bit_length()
                      - port.info.get("LinkWidthDowngradeRxActive_Int", 0).bit_length())
        return {**port.counters, "NumLanesDown": max(lanes_down, 0)}

    @staticmethod
    def clear(port: Port, select: int) -> None:
        port.counters.update((name, 0) for bit, name in enumerate(layouts.COUNTERS) if select >> 31 - bit & 1)

    def image_of(self, query: Values) -> int:
        """From 1, the oldest, to `images`; 0 if there is none such."""
        number = query["ImageNumber"] % FROZEN or self.images
        if query["ImageNumber"] == TIMED:
            number = self.images + (query["ImageTime"] - self.fabric.time) // IMAGE_SECONDS
        number += (query["ImageOffset"] ^ 2**31) - 2**31
        return number if 1 <= number <= self.images else 0

    def port_counters(self, query: Values) -> Answer:
        port = self.fabric.port_at(query["LID"], query["Port"])
        image = self.image_of(query)
        if not port or not port.is_up or not image:
            return layouts.PA_NO_PORT if image else layouts.PA_NO_IMAGE, b""
        if query["Flags"] & USER_COUNTERS and (query["Flags"] & DELTA or query["ImageOffset"]):
            return layouts.PA_INVALID, b""
        values = self.read(port)
        if image < self.images or query["Flags"] & DELTA:
            for name in layouts.COUNTERS:
                total = values.get(name, 0)
                before = total * (image - 1) // self.images if query["Flags"] & DELTA else 0
                values[name] = total * image // self.images - before
        return 0, layouts.PA_COUNTERS.pack({**query, **values})

    def administrator(self, method: int, attribute: int, data: bytes) -> Answer:
        if attribute == 0x01:
            return 0, layouts.CLASS_PORT_INFO.pack(BaseVersion=0x80, ClassVersion=0x80, CapMask=0x3d00, RespTimeValue=18)
        if (method, attribute) == (1, 0xa3):
            return self.port_counters(layouts.PA_QUERY.unpack(data))
        if (method, attribute) == (2, 0xa4):
            query = layouts.PA_CLEAR.unpack(data)
            port = self.fabric.port_at(query["LID"], query["Port"])
            if not port or not port.is_up:
                return layouts.PA_NO_PORT, b""
            self.clear(port, query["Select"])
            return 0, data
        if (method, attribute) == (2, 0xa5):
            for port in self.fabric.ports():
                self.clear(port, int.from_bytes(data[:4], "big"))
            return 0, data
        if (method, attribute) not in ((0x12, 0xab), (2, 0xa7), (2, 0xa8), (2, 0xa9)):
            return layouts.BAD_ATTRIBUTE, b""
        image = self.image_of(layouts.IMAGE_ID.unpack(data))
        start = self.fabric.time - (self.images - image) * IMAGE_SECONDS
        if not image:
            return layouts.PA_NO_IMAGE, b""
        if attribute == 0xab:
            return 0, layouts.IMAGE_INFO.pack(ImageNumber=image, ImageTime=start, SweepStart=start,
                                              ImageInterval=IMAGE_SECONDS)
        return 0, layouts.IMAGE_ID.pack(ImageNumber=FROZEN | image, ImageTime=start)

    def agent(self, lid: int, method: int, attribute: int, modifier: int, data: bytes) -> Answer:
        if attribute == 0x01:
            return 0, layouts.CLASS_PORT_INFO.pack(BaseVersion=0x80, ClassVersion=0x80, RespTimeValue=18)
        if modifier >> 24 != 1:
            return layouts.BAD_FIELD, b""
        if (method, attribute) == (1, 0x40):
            port = self.fabric.port_at(lid, data[0])
            lanes = int.from_bytes(data[4:8], "big")
            if not port:
                return layouts.BAD_FIELD, b""
            status = layouts.PORT_STATUS.pack(self.read(port), Port=port.num, VLSelectMask=lanes, NumLanesDown=0)
            return 0, status + bytes(112 * lanes.bit_count())
        if (method, attribute) == (2, 0x41):
            chosen = int.from_bytes(data[:32], "big")
            for num in range(chosen.bit_length()):
                port = self.fabric.port_at(lid, num) if chosen >> num & 1 else None
                if port:
                    self.clear(port, int.from_bytes(data[32:36], "big"))
            return 0, data
        return layouts.BAD_ATTRIBUTE, b""
