"""From light and noise to the growth of each count.

Errors fall at random, which gives a Poisson histogram, and a few come in bursts. With the low-latency code
this gives the effective rates of a real fabric's worst ports: 7e-9 at a raw rate of 4e-4.
"""

import math
from typing import NamedTuple

from .parts import COPPER, DARK, LANES, Device, Plant, Port

LANE_RATES = {"SDR": 2.5e9, "DDR": 5e9, "QDR": 10e9, "FDR10": 10.3125e9, "FDR": 14.0625e9, "EDR": 25.78125e9,
              "HDR": 53.125e9, "NDR": 106.25e9}
RATE_AT_SENSITIVITY, DECADES_PER_DB = 2.4e-4, 1.3
WORST_LANE = 2e-3  # beyond which a link would not stay up
LONG_BURST = 8  # symbols


class Code(NamedTuple):
    bits: int
    corrects: int  # symbols in a codeword
    histogram: int  # its kind in PPHCR
    retransmits: bool


# By their numbers in PDDR.
CODES = {0: Code(5280, 0, 0, False), 2: Code(5280, 7, 3, False), 3: Code(2710, 7, 2, False), 7: Code(5440, 15, 1, False),
         12: Code(5440, 15, 1, True), 13: Code(2710, 7, 2, True), 14: Code(2720, 7, 2, True)}


def light_sent(port: Port) -> list[float]:
    return [DARK if port.silent else port.module.sent[lane] for lane in port.tx_lanes]


def light_received(plant: Plant, port: Port) -> list[float]:
    peer = plant.peer(port)
    if "rx" in port.given:
        return port.given["rx"]
    if not peer or not peer.module.present or port.unplugged or peer.unplugged:
        return [DARK] * LANES
    return [max(sent - loss, DARK) for sent, loss in zip(light_sent(peer), port.loss)]


def light_for(port: Port, rate: float) -> float:
    """The dBm at which one of its lanes has this raw rate."""
    return port.module.sensitivity - math.log10(rate / RATE_AT_SENSITIVITY) / DECADES_PER_DB


def lane_rates(plant: Plant, port: Port) -> list[float]:
    """The raw rates of the lanes in use."""
    if "raw" in port.given:
        return port.given["raw"][: port.width]
    if port.module.medium == COPPER or port.speed not in ("HDR", "NDR"):
        return port.noise[: port.width]
    # A link without light is down, and its counts are those from before.
    margins = [light - port.module.sensitivity if light > DARK else math.inf for light in light_received(plant, port)]
    return [min(noise + RATE_AT_SENSITIVITY * math.pow(10, -DECADES_PER_DB * margin), WORST_LANE)
            for noise, margin in zip(port.noise[: port.width], margins)]


def spoiled(port: Port, raw: float) -> list[float]:
    """For each bit received: the codewords with 0, 1, 2... bad symbols. The last holds those beyond repair."""
    code = CODES[port.fec]
    mean, pairs = raw * code.bits, raw * port.bursts
    step = min(math.pow(port.long_bursts / pairs, 1 / (LONG_BURST - 2)), 0.4) if pairs else 0
    shares, random, burst = [], math.exp(-mean) / code.bits, pairs
    for symbols in range(code.corrects + 12):
        shares.append(random + (burst if symbols >= 2 else 0))
        random *= mean / (symbols + 1)
        if symbols >= 2:
            burst *= step if symbols < LONG_BURST else min(step, 0.1)
    return [*shares[: code.corrects + 1], sum(shares[code.corrects + 1 :])]


def reach(bins: list[float], top: int, rate: float) -> list[float]:
    """The histogram with `top` as its highest bin in use, and no gap below it."""
    return [bins[0], *(max(bins[at], rate * 2 ** (top - at)) if at <= top else 0 for at in range(1, len(bins)))]


def received(plant: Plant, port: Port) -> dict[str, float]:
    """What the receiver counts in a second while its link is up."""
    code, lanes = CODES[port.fec], lane_rates(plant, port)
    lane_bits = LANE_RATES[port.speed]
    bits = lane_bits * port.width
    bins = [share * bits for share in spoiled(port, sum(lanes) / len(lanes))]
    if "top-bin" in port.given:
        bins = reach(bins, int(port.given["top-bin"][0]), 1)
    if "effective" in port.given:
        lost = port.given["effective"][0] * bits
        bins = [*(reach(bins, len(bins) - 1, lost) if lost else bins)[:-1], lost]
    symbol = port.given["symbol"][0] * bits if "symbol" in port.given else 0 if code.retransmits else bins[-1]
    return {"bits": bits, "lane bits": lane_bits, "raw": sum(lanes) * lane_bits, "lost": bins[-1], "symbol": symbol,
            "codewords": bits / code.bits, "corrected": sum(bins[1:-1]),
            **{f"lane{lane}": rate * lane_bits for lane, rate in enumerate(lanes)},
            **{f"bin{at}": rate for at, rate in enumerate(bins[:-1])}}


def growth(plant: Plant, port: Port) -> dict[str, float]:
    peer = plant.peer(port)
    if not peer:
        return {}
    rates, code = received(plant, port), CODES[port.fec]
    if code.retransmits:
        # For each codeword that the peer rejects, all that were on their way are sent again.
        round_trip = 500e-9 + 10e-9 * port.module.metres
        on_their_way = round_trip * rates["codewords"]
        retries = received(plant, peer)["lost"]
        if "retry" in port.given:
            retries = port.given["retry"][0] * rates["codewords"] / on_their_way
        rates |= {"retries": retries, "sent again": min(retries * on_their_way, rates["codewords"])}
    return rates


def advance(device: Device, seconds: float) -> None:
    device.age += seconds
    for port in device.ports.values():
        port.counts = {name: (count + rate * seconds, rate) for name, (count, rate) in port.counts.items()}


def recount(plant: Plant, port: Port, always: bool) -> None:
    """The counts grow at today's rates: from now on, or as if they always had."""
    rates, counts = growth(plant, port), {name: count for name, (count, _) in port.counts.items()}
    if always:
        # So a count of which a tenth is expected is 1 on every tenth port.
        head_start = plant.chance("phase", *port.place).uniform(0, 0.999)
        counts = {name: head_start + rate * plant.devices[port.node].age for name, rate in rates.items()}
    port.counts = {name: (counts.get(name, 0), rates.get(name, 0) * port.up) for name in counts | rates}
