"""`fabscope report` beside opareport at 2,048 hosts, and alone at 10,000."""

import subprocess
from pathlib import Path

from harness import DATA, FABSCOPE, LAB, OPAREPORT, bound, compare, generated_snapshot, generated_xml, measure

HOSTS, MANY_HOSTS = 2048, 10000
REPORTS = """comps brcomps nodes brnodes ious lids linkinfo links extlinks filinks islinks extislinks slowlinks
    slowconfiglinks slowconnlinks misconfiglinks misconnlinks errors otherports linear mcast mcgroups portusage
    lidusage pathusage treepathusage portgroups route bfrctrl vfinfo vfmember validateroutes validatevlroutes
    validatepgs validatecreditloops validatevlcreditloops validatemcroutes verifyall topology snapshot all""".split()
GOALS = {"validateroutes": 3, "pathusage": 3, "validatecreditloops": 30, "validatevlcreditloops": 30}
FROM_SNAPSHOT = ("links", "errors", "slowlinks")
ROUTE_REPORTS = """validateroutes validatevlroutes pathusage treepathusage validatecreditloops validatevlcreditloops
    validatepgs validatemcroutes portusage lidusage""".split()


def topology() -> Path:
    path = DATA / f"opa-{HOSTS}-topology.xml"
    if not path.exists():
        subprocess.run([LAB / "mksnapshot", "--hosts", str(HOSTS), "--omit", "stats,routes,qos,cables",
                        "--topology", path], stdout=subprocess.DEVNULL, check=True)
    return path


def arguments(report: str, fabric: Path) -> list[object]:
    limits = DATA / "limits.conf"
    limits.write_text("LinkQualityIndicator 5\nLinkDowned 3\nRcvErrors 1\n")
    more: dict[str, list[object]] = {
        "route": ["-S", "node:n00002 hfi1_0", "-D", "nodetype:FI"], "verifyall": ["-T", topology()],
        "lidusage": ["-o", "portusage"],  # opareport crashes without it
    }
    return ["-q", "-X", fabric, "-c", limits, "-o", report, *more.get(report, [])]


def main() -> None:
    xml, snapshot = generated_xml(HOSTS), generated_snapshot(HOSTS)
    for report in REPORTS:
        peer = measure([OPAREPORT, *arguments(report, xml)], runs=1).seconds
        ours = measure([FABSCOPE, "report", *arguments(report, xml)], runs=3 if report in GOALS else 1).seconds
        compare(f"report -o {report}, {HOSTS} hosts, XML", ours, peer, GOALS.get(report, 1))
        if report in FROM_SNAPSHOT:
            ours = measure([FABSCOPE, "report", *arguments(report, snapshot)]).seconds
            compare(f"report -o {report}, {HOSTS} hosts, our snapshot", ours, peer, 20)
    for report in ROUTE_REPORTS:
        cost = measure([FABSCOPE, "report", "-X", generated_snapshot(MANY_HOSTS), "-o", report, "-d", 1])
        bound(f"report -o {report} -d 1, {MANY_HOSTS} hosts", cost.seconds, 1, "s")


if __name__ == "__main__":
    main()
