"""The physical layer of a simulated subnet: see docs/test-fabrics.md."""

import json
from collections import namedtuple

import pytest
from iblab import GET
from support import PEERS, SHARED

EXCHANGES = SHARED / "phy/exchanges.txt"
LATCHED_FLAGS = 9  # PDDR's page, which reading may clear
Query = namedtuple("Query", "outcome guid register request lid method page index block clears outstanding status")
Exchange = namedtuple("Exchange", "request reply")

needs_register_database = pytest.mark.skipif(not (PEERS / "usr/share/mstflint/prm_dbs").is_dir(), reason="needs mstflint's database")


def phy(net, *words):
    """Runs `lab phy`. Returns the truth about the faults, if it plants any."""
    return json.loads(net.lab("phy", *words) or "null")


def registers(net, settings=""):
    """The hardware model's settings for one command, whose queries are then in queries()."""
    (net.folder / "registers.log").unlink(missing_ok=True)
    return f"registers register-log={net.folder / 'registers.log'} {settings}"


def queries(net):
    rows = (line.split() for line in (net.folder / "registers.log").read_text().splitlines(True) if line.endswith("\n"))
    return [Query(*row[:4], *map(int, row[4:])) for row in rows]


def harmful(net):
    """The queries that could change a device, or that came while it was reading another register."""
    return [query for query in queries(net) if query.method != GET or query.clears or query.outstanding
            or (query.register, query.page) == ("PDDR", LATCHED_FLAGS)]


def exchanges():
    """mstlink's, by their titles. A request is the MAD's first 44 bytes, and a reply starts at byte 32."""
    blocks = (block.strip().splitlines() for block in EXCHANGES.read_text().split("\n\n")[1:])
    return {title: Exchange(bytes.fromhex(request.split()[1]), bytes.fromhex(reply.split()[1])) for title, request, reply in blocks}
