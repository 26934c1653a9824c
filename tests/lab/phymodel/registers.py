"""A device's registers as text, with the names of the vendor's database. hardware_registers.c describes the form."""

import math
from collections.abc import Iterator

from .parts import AOC, COPPER, DARK, LANES, TRANSCEIVER, Device, Module, Plant, Port
from .physics import CODES, LANE_RATES, lane_rates, light_received, light_sent

Fields = dict[str, object]
TOO_HOT, CHIP_TOO_HOT = 75, 105  # degrees
FAN_LIMITS = 4500, 25000  # rpm
FIRST_MODULE_SENSOR = 64
CABLE_TYPES = {AOC: 1, TRANSCEIVER: 2, COPPER: 3}
CABLE_UNPLUGGED, OSFP, CMIS_READY = 4, 8, 3
PART_NUMBERS = {COPPER: "MODEL-DAC", AOC: "MODEL-AOC", TRANSCEIVER: "MODEL-SR4"}
STATUS_TEXTS = {0: "No issue was observed", 1: "Port is closed by command", 2: "Negotiation failure", 5: "Link training failure",
                15: "Bad signal integrity", 57: "Signal not detected", 1024: "Cable is unplugged"}


def count(port: Port, name: str) -> str:
    return "{:.15g}+{:.15g}".format(*port.counts.get(name, (0, 0))).replace("e+", "e")


def text(words: str, size: int = 0) -> str:
    return "'" + words.ljust(size).encode().hex()


def microwatts(dbm: float) -> str:
    return f"{min(round(1000 * math.pow(10, dbm / 10)), 0xFFFF)}uW"


def given(port: Port, name: str, otherwise: int) -> int:
    return int(port.given[name][0]) if name in port.given else otherwise


def clock(plant: Plant, port: Port) -> Fields:
    return {"time_since_last_clear": f"{1000 * plant.devices[port.node].age:.3f}+1000"}


def statistics(plant: Plant, port: Port) -> Fields:
    bits, raw, lost, symbol = (count(port, name) for name in ("bits", "raw", "lost", "symbol"))
    fields: Fields = {
        **clock(plant, port), "phy_received_bits": bits, "phy_symbol_errors": symbol, "phy_corrected_bits": raw,
        "phy_effective_errors": lost, "raw_ber_coef,raw_ber_magnitude": f"{raw}/{bits}",
        "effective_ber_coef,effective_ber_magnitude": f"{lost}/{bits}", "symbol_fec_ber_coef,symbol_ber_magnitude": f"{symbol}/{bits}"}
    for lane in range(port.width):
        errors = fields[f"phy_raw_errors_lane{lane}"] = count(port, f"lane{lane}")
        if plant.generation == "NDR":
            fields[f"raw_ber_coef_lane{lane},raw_ber_magnitude_lane{lane}"] = f"{errors}/{count(port, 'lane bits')}"
    return fields


def physical_counters(plant: Plant, port: Port) -> Fields:
    return {**clock(plant, port), "rs_fec_corrected_blocks": count(port, "corrected"), "rs_fec_uncorrectable_blocks": count(port, "lost"),
            "rs_fec_no_errors_blocks": count(port, "bin0"), "link_down_events": given(port, "link-downs", sum(port.link_downs)),
            "successful_recovery_events": given(port, "recoveries", 0),
            "unintentional_link_down_events": given(port, "link-downs", port.link_downs[0]),
            "intentional_link_down_events": port.link_downs[1]}


def retransmission(_: Plant, port: Port) -> Fields:
    names = {"plr_rcv_codes": "codewords", "plr_rcv_code_err": "lost", "plr_rcv_uncorrectable_code": "lost",
             "plr_xmit_codes": "codewords", "plr_xmit_retry_codes": "sent again", "plr_xmit_retry_events": "retries"}
    return {field: count(port, name) for field, name in names.items() if CODES[port.fec].retransmits}


def bins(port: Port) -> range:
    return range(CODES[port.fec].corrects + 1 if port.fec else 0)


def histogram(_: Plant, port: Port) -> Fields:
    return {f"hist{at}": count(port, f"bin{at}") for at in bins(port)}


def bin_ranges(_: Plant, port: Port) -> Fields:
    if not port.up:
        return {}
    return {"active_hist_type": CODES[port.fec].histogram, "num_of_bins": len(bins(port)), "hist_max_measurement": CODES[port.fec].corrects,
            **{f"bin_range{at}/{end}_val": at for at in bins(port) for end in ("low", "high")}}


def operation(_: Plant, port: Port) -> Fields:
    if not port.up:
        return {"proto_active": 1, "phy_mngr_fsm_state": 0 if port.silent else 2, "ib_phy_fsm_state": 0 if port.silent else 8}
    return {"proto_active": 1, "phy_mngr_fsm_state": 3, "ib_phy_fsm_state": 7, "fec_mode_active": port.fec,
            "pddr_link_active_ib_ext/link_speed_active": 1 << list(LANE_RATES).index(port.speed),
            "pddr_link_active_ib_ext/link_width_active": port.width}


def status_code(plant: Plant, port: Port) -> int:
    if not port.module.present:
        return 1024
    if port.up:
        return 15 if sum(lane_rates(plant, port)) / port.width > 1e-4 else 0
    if port.silent:
        return 1
    if port.module.medium == COPPER:
        return 2
    return 57 if DARK in light_received(plant, port) else 5


def troubleshooting(plant: Plant, port: Port) -> Fields:
    code = given(port, "status", status_code(plant, port))
    return {"Monitor_opcodes/monitor_opcode": code, "status_message": text(STATUS_TEXTS.get(code, f"Status {code}"))}


def optics(plant: Plant, port: Port) -> Fields:
    """All the module's lanes, whichever of its ports is asked."""
    module = port.module
    fields: Fields = {
        "temperature": round(256 * module.temperature) & 0xFFFF, "voltage": round(1e4 * module.volts), "wavelength": 850,
        "temperature_high_th": 256 * TOO_HOT, "temperature_low_th": -256 * 5 & 0xFFFF, "voltage_high_th": 36300, "voltage_low_th": 29700,
        "rx_power_high_th": "5000uW", "rx_power_low_th": "100uW", "tx_power_high_th": "5000uW", "tx_power_low_th": "200uW",
        "tx_bias_high_th": 6500, "tx_bias_low_th": 1500}
    for user in plant.sharing(port):
        for lane, light in zip(user.rx_lanes, light_received(plant, user)):
            fields[f"rx_power_lane{lane}"] = microwatts(light)
        for lane, light in zip(user.tx_lanes, light_sent(user)):
            fields[f"tx_power_lane{lane}"] = microwatts(light)
            fields[f"tx_bias_lane{lane}"] = 0 if user.silent else round(500 * module.bias[lane])
    return fields


def module_page(plant: Plant, port: Port) -> Fields:
    module = port.module
    if not module.present:
        return {"cable_type": CABLE_UNPLUGGED}
    metres = 0 if module.medium == TRANSCEIVER else module.metres
    fields: Fields = {"cable_type": CABLE_TYPES[module.medium], "cable_length": metres, "vendor_name": text("Model Cables", 16),
                      "vendor_pn": text(PART_NUMBERS[module.medium] + "-TWIN" * (module.lanes > LANES), 16),
                      "vendor_sn": text(module.serial, 16), "vendor_rev": text("A1", 4)}
    if plant.generation == "NDR":
        fields |= {"cable_identifier": OSFP, "module_st": CMIS_READY, "cable_length": metres and 1 << 6 | metres}
    if module.medium == COPPER:
        return fields | {"cable_technology": 0xA if plant.generation == "NDR" else 0xA0}
    return fields | optics(plant, port)


def last_link_down(_: Plant, port: Port) -> Fields:
    names = {"down_blame": "blame", "down_intent": "intent", "local_reason_opcode": "reason", "remote_reason_opcode": "remote-reason"}
    return {field: given(port, name, port.last_down.get(name, 0)) for field, name in names.items()}


def lane_map(_: Plant, port: Port) -> Fields:
    differ = port.rx_lanes != port.tx_lanes
    fields: Fields = {"width": LANES, "rxtx": int(differ)}
    for lane in range(LANES):
        entry = {"module": port.module.index, "tx_lane": port.tx_lanes[lane], "rx_lane": port.rx_lanes[lane] if differ else 0}
        fields |= {f"lane_module_mapping{lane}/{name}": value for name, value in entry.items()}
    return fields


# The most asked for comes first, since the file is searched from its start.
PORT_PAGES = {
    "PPCNT/Physical_Layer_Statistical_Counters": statistics,
    "PDDR/Operational_info_page": operation,
    "PPCNT/Physical_Layer_Counters": physical_counters,
    "PPCNT/PLR_counters_group": retransmission,
    "PPCNT/RS_FEC_Histogram_group": histogram,
    "PPHCR": bin_ranges,
    "PDDR/Troubleshooting_info_page": troubleshooting,
    "PDDR/Module_info_page": module_page,
    "PDDR/link_down_info": last_link_down,
    "PMLP": lane_map,
}


def sensor(name: str, degrees: float, limit: int) -> Fields:
    return {"temperature": round(8 * degrees) & 0xFFFF, "mte": 1, "max_temperature": round(8 * degrees + 16) & 0xFFFF,
            "temperature_threshold_hi": 8 * limit, "temperature_threshold_lo": 8 * (limit - 10), "sensor_name_hi": text(name)}


def fan_bits(name: str, fans: list[bool]) -> Fields:
    mask = sum(is_set << index for index, is_set in enumerate(fans))
    return {name: mask & 0x3FF, f"{name}_msb": mask >> 10}


def module_state(module: Module) -> Fields:
    return {"admin_status": 1, "oper_status": 1 if module.present else 2}


def pages(plant: Plant, device: Device) -> Iterator[tuple[str, int, Fields]]:
    for page, fill in PORT_PAGES.items():
        yield from ((page, number, fill(plant, port)) for number, port in device.ports.items())
    yield "MTMP", 0, sensor("asic", device.temperature, CHIP_TOO_HOT)
    for module in device.modules:
        yield "PMAOS", module.index, module_state(module)
        has_sensor = module.present and module.medium != COPPER
        yield "MTMP", FIRST_MODULE_SENSOR + module.index, sensor("", module.temperature, TOO_HOT) if has_sensor else {}
    if not device.is_switch:
        return
    numbers = {port.local: number for number, port in device.ports.items()}
    for local in range(1, 2 * device.port_count + 1):
        yield "PLIB", local, {"ib_port": numbers.get(local, 0)}
    least, most = FAN_LIMITS
    yield "MFCR", 0, fan_bits("tacho_active", [True] * len(device.fans))
    yield "FORE", 0, (fan_bits("fan_under_limit", [rpm < least for rpm in device.fans])
                      | fan_bits("fan_over_limit", [rpm > most for rpm in device.fans]))
    for index, rpm in enumerate(device.fans):
        yield "MFSM", index, {"rpm": rpm}
        yield "MFSL", index, {"tach_min": least, "tach_max": most}


def device_text(plant: Plant, device: Device) -> str:
    options = {**device.options, "since": f"{device.since:.6f}", "uptime": int(device.age), "replays": len(device.replies)}
    lines = [" ".join(["device", *(f"{name}={value}" for name, value in options.items())]), *device.replies]
    for page, index, fields in pages(plant, device):
        words = [f"{name}={value}" for name, value in fields.items()]
        for word in device.fields.get((page, index), []):
            words = [] if word == "blank" else [*words, word]
        lines.append(" ".join([page.partition("/")[0], str(plant.pages.get(page, 0)), str(index), page, *words]))
    return "\n".join(lines) + "\n"
