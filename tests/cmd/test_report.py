"""`fabscope report`: its options, its formats, where opareport is wrong, and the scripts built on opareport."""

import csv
import io
import json
import os
import re
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import pytest

from differential import folder_of
from support import FABSCOPE, OPAREPORT, PEERS, fabscope, run

REPORTS = """comps brcomps nodes brnodes ious lids links extlinks filinks islinks extislinks slowlinks slowconfiglinks
    slowconnlinks misconfiglinks misconnlinks errors otherports verifyall verifyextlinks verifyfilinks verifyislinks
    verifyextislinks sizes""".split()
QUOTED = "\"q\" 'a' <b> &amp; ]]> -->"
HOSTILE = [b"=cmd|' /C calc'!A0",  b"\x1b[2J\x07\x7f\x01", b"\xff\xc0\x80\xed\xa0\x80",
           b"@a,b;c\\", "+\u202e\u009b\uffff\u00e9".encode(), b"-{NodeDesc}%s%n{[", b"</script>"]


def report(*words, fabric="faults", **options):
    return fabscope("report", "-X", "fabric.xml", *words, cwd=folder_of(fabric), **options)


def unique_keys(pairs):
    assert len(dict(pairs)) == len(pairs), [key for key, _ in pairs]
    return dict(pairs)


def data(name, *words, **options):
    return json.loads(report("-o", name, "--json", *words, status=0, **options).stdout)["reports"][name]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """The words for a fabric whose node names, cable strings and labels are all hostile."""
    folder, source = tmp_path_factory.mktemp("hostile"), folder_of("down-ports")
    snapshot = (source / "fabric.xml").read_text()
    # XML cannot hold most of these names, and a name map cannot hold this one.
    snapshot = re.sub("<NodeDesc>[^<]*", f"<NodeDesc>{escape(QUOTED)}", snapshot)
    guids = list(dict.fromkeys(re.findall(r"<NodeGUID>(\w+)", snapshot)))[::2]
    (folder / "names").write_bytes(b"".join(b'%s "%s"\n' % (guid.encode(), HOSTILE[i % len(HOSTILE)])
                                            for i, guid in enumerate(guids)))
    (folder / "fabric.xml").write_text(re.sub(r'(<Value Seg="(?:0x)?[359]">)\w+', r"\g<1>0x3d3c26221bff2c0a", snapshot))
    (folder / "plan.xml").write_text(re.sub(r"<(\w+Details|CableLabel)>", r"<\1>=&quot;&lt;&#x9b;,&#10;",
                                            (source / "plan.xml").read_text()))
    return ["-X", folder / "fabric.xml", "-T", folder / "plan.xml", "--node-name-map", folder / "names"]


@pytest.mark.parametrize("more", [["-d", 10], ["-d", 3, "-F", "nodetype:FI"], ["-d", 4, "-H", "-F", "portstate:active"],
                                  ["-F", 'nodepat:*["<]*']], ids=str)
def test_hostile_strings_stay_text(hostile, more):
    for names in REPORTS, ["topology"], ["linkinfo"]:
        def output(*form):
            words = [word for name in names for word in ("-o", name)]
            return fabscope("report", *hostile, *words, *more, *form, status=0, text=False).stdout.decode()

        if names != ["linkinfo"]:
            assert QUOTED in [e.text for e in ElementTree.fromstring(output("-x")).iter("NodeDesc")]
        assert "\\u003c/script>" in (text := output("--json")) or "-F" in more
        assert json.loads(text, object_pairs_hook=unique_keys)["reports"]
        rows = list(csv.reader(io.StringIO(output("--csv"))))
        assert len(rows) > 2 and {len(row) for row in rows} == {len(rows[0])} and len(set(rows[0])) == len(rows[0])
        assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]
        assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e]", output())


def test_all_formats_hold_the_same_links():
    links = data("links", "-T", "plan.xml")["links"]
    xml = ElementTree.fromstring(report("-o", "links", "-x", "-T", "plan.xml").stdout)
    rows = list(csv.DictReader(io.StringIO(report("-o", "links", "--csv", "-T", "plan.xml").stdout)))
    wanted = [(link.findtext("Rate"), link.findtext("Cable/CableLabel", ""), link.findall("Port")[1].findtext("NodeGUID"))
              for link in xml.iter("Link")]
    assert len(wanted) == int(rows[-1]["link_count"]) > 50
    assert [(link["rate"], link.get("cable_label", ""), link["ports"][1]["node_guid"]) for link in links] == wanted
    assert [(row["link.rate"], row["link.cable_label"], row["link.port2.node_guid"]) for row in rows[:-1]] == wanted


@pytest.mark.parametrize("form", ["--json", "--csv"])
@pytest.mark.parametrize("option, gone, kept", [("-N", "node_desc", "lid"), ("-P", "smlid", "lmc"),
                                                ("-H", "link_speed_active", "link_speed_supported")])
def test_hidden_values_are_left_out(form, option, gone, kept):
    plain, hidden = (set(re.findall(r"\w+", report("-o", "nodes", "-d", 3, form, *more, fabric="sound").stdout))
                     for more in ([], [option]))
    assert {gone, kept} <= plain and {gone, kept} & hidden == {kept}


@pytest.mark.parametrize("words, status, message", [
    ("-o slowlink", 2, "no report 'slowlink'; the nearest is 'slowlinks'"),
    ("-d deep", 2, "deep"),
    ("--colour", 2, "--colour"),
    ("-x --json", 2, "only one of"),
    ("-o topology -o links", 2, "-o topology cannot be run with other reports"),
    ("-o linkinfo -x", 2, "does not support XML"),
    ("-o cablehealth", 2, "needs cable readings"),
    ("-o route", 2, "needs -D"),
    ("-b yesterdayish", 2, "yesterdayish"),
    ("-F lid:1 -F lid:2", 2, "only be specified once"),
    ("-F nodpat:n*", 2, "'nodpat:n*': the form is nodepat:PATTERN[:port:N]"),
    ("-F lid:1x", 2, "at '1x': the form is lid:LID"),
    ("-F lid:1:port:256", 2, "at '256'"),
    ("-F portstate:actve", 2, "the nearest word is 'active'"),
    ("-F rate:40g", 2, "such as 100g"),
    ("-F linkqual:6", 2, "linkqual:0..5"),
    ("-F route:lid:1", 2, "the form is"),
    ("-F route:route:lid:1:lid:2:lid:3", 2, "neither is a route"),
    ("-F nodepatfile:absent", 2, "absent"),
    ("-F nodepairpatfile:nodes.txt", 2, "nodes.txt:1: 'n0000[0-5]*' is not FROM_PATTERN:TO_PATTERN"),
    ("-F node:leaf000l", 1, "the nearest name is 'leaf000"),
    ("-F lid:999", 1, "nothing matches 'lid:999'"),
    ("-o errors -c absent", 1, "absent"),
    ("-o errors -c fabric.xml", 1, "this is no file of limits"),
    ("-o errors -C mlx5_0", 1, "-C clears counters and takes no value; --ca chooses the adapter"),
    ("-T absent", 1, "absent"),
    ("-T fabric.xml", 1, "fabric.xml"),
])
def test_bad_arguments_are_named(words, status, message):
    done = report(*words.split(), fabric="sound", status=status)
    assert message in done.stderr and not done.stdout


@pytest.mark.parametrize("entry, message", [("<Rate>fast</Rate>", "fast"), ("<MTU>1500</MTU>", "1500"),
                                            ("<Port><NodeType>SX</NodeType></Port>", "SX")])
def test_a_bad_topology_entry_is_named(entry, message):
    topology = f"<Topology><LinkSummary>\n<Link>{entry}<Port><NodeDesc>a</NodeDesc></Port></Link></LinkSummary></Topology>"
    assert re.search(f":2: .*{message}", report("-T", "-", input=topology, status=1).stderr)


@pytest.mark.parametrize("words", ["-s", "-r", "-V", "-i 1", "-C", "-a", "-b 12:00", "-h 1", "-p 1", "-m", "-M", "-A", "-L",
                                   "-L -F sm", "-S sm", "-o none -F sm", "--timeout 5", "--stats --routes",
                                   "--quietfocus --focus sm --detail 1 --output lids --noname --hard --xml"])
def test_warnings_and_long_options_are_those_of_opareport(words, tmp_path):
    (tmp_path / "opareport").symlink_to(FABSCOPE)
    ours, theirs = (run(program, "-q", "-X", "fabric.xml", *words.split(), cwd=folder_of("sound"), status=0)
                    for program in (tmp_path / "opareport", OPAREPORT))
    assert ours.stdout == theirs.stdout
    assert ours.stderr.replace("fabscope:", "opareport:") == re.sub("(?m)^ .*\n", "", theirs.stderr)


def test_only_fabscope_takes_files_without_x(tmp_path):
    (tmp_path / "opareport").symlink_to(FABSCOPE)
    path = folder_of("sound") / "fabric.xml"
    assert fabscope("report", path, status=0).stdout == report(fabric="sound").stdout
    assert "follows -X" in run(tmp_path / "opareport", "-X", path, "more", status=2).stderr


def test_a_snapshot_that_is_cut_short_is_reported_with_a_failure():
    text = (folder_of("sound") / "fabric.xml").read_text()
    done = fabscope("report", "-X", "-", input=text[:len(text) // 2], status=1)
    assert "cut short" in done.stderr and "hfi1_0" in done.stdout


def test_output_that_cannot_be_written_is_a_failure():
    assert run("sh", "-c", '"$0" report -X fabric.xml >/dev/full', FABSCOPE, cwd=folder_of("sound"), status=1).stderr


def test_our_own_snapshot_gives_the_same_reports(tmp_path):
    for fabric in "dateline", "rare":
        fabscope("snapshot", folder_of(fabric) / "fabric.xml", "-o", tmp_path / "saved", status=0)
        words = ["-o", "all", "-o", "lids", "-d", 10]
        assert fabscope("report", tmp_path / "saved", *words).stdout == report(*words, fabric=fabric).stdout


def test_opareport_verifies_a_fabric_against_our_topology(tmp_path):
    (tmp_path / "plan.xml").write_text(report("-o", "topology", "-d", 3, "-T", "plan.xml", fabric="sound").stdout)
    ours, original = (run(OPAREPORT, "-q", "-X", "fabric.xml", "-T", plan, "-o", "verifyall", "-o", "links",
                          cwd=folder_of("sound"), status=0).stdout for plan in (tmp_path / "plan.xml", "plan.xml"))
    assert ours == original and ours.count("Total of 0 Incorrect") == 4


def limits(text, tmp_path):
    (tmp_path / "limits").write_bytes(text.encode())
    done = report("-o", "errors", "--json", "-c", tmp_path / "limits", status=0)
    return json.loads(done.stdout)["reports"]["errors"]["thresholds"], done.stderr


@pytest.mark.parametrize("text", ["LinkDowned 7", f"LinkDowned {' ' * 90} 7 # long\n", "\ufefflinkdowned = 7\r\n",
                                  "LinkDownedCounter\t7\n", "\n# none\nlink_downed: 7\n"])
def test_limits_are_read_as_people_write_them(text, tmp_path):
    assert limits(text, tmp_path) == ({"link_downed": 7}, "")


@pytest.mark.parametrize("line, message", [
    ("LinkDownd 3", "no counter 'LinkDownd'; the nearest is 'LinkDowned'"), ("RcvErrors 1e3", "as in 'RcvErrors 10'"),
    ("RcvErrors 1,000", "'1,000'"), ("RcvErrors 1 000", "no whole"),
    ("RcvErrors", "no whole number"), ("LinkQualityIndicator 9", "from 0 to 5"),
    ("Threshold Less", "not Greater or Equal")])
def test_a_bad_limit_is_named_and_skipped(line, message, tmp_path):
    read, warning = limits(f"XmitWait 5\n{line}\n", tmp_path)
    assert read == {"xmit_wait": 5} and "limits:2: " in warning and message in warning


@pytest.mark.skipif(os.path.exists("/etc/opa/opamon.conf"), reason="the site's limits take their place")
def test_built_in_limits_are_those_that_opareport_ships():
    theirs = run(OPAREPORT, "-q", "-X", "fabric.xml", "-o", "errors", "-c", PEERS / "etc/opa/opamon.conf",
                 cwd=folder_of("faults"))
    assert report("-o", "errors").stdout == theirs.stdout and "Exceeds" in theirs.stdout


def test_counters_are_compared_in_64_bits():
    everything = [port["performance"]["xmit_data_mb"] for link in data("links", "-d", 5)["links"] for port in link["ports"]]
    text = report("-o", "errors", "-c", "/dev/stdin", input="XmitData 8000000\n").stdout
    listed = sorted(map(int, re.findall(r"XmitData: (\d+) MB Exceeds", text)))
    assert listed and listed == sorted(value for value in everything if value > 8000000)


def test_a_limited_check_leaves_the_neighbour_alone():
    link = next(link for link in data("errors")["links"] if "link_quality_indicator" in str(link))
    bad, good = sorted(link["ports"], key=lambda port: "link_quality_indicator" not in port)
    found = [data("errors", "-F", f"node:{port['node_desc']}:port:{port['port_num']}", *more)["links_with_errors"]
             for port, more in ((good, []), (good, ["-L"]), (bad, ["-L"]))]
    assert found == [1, 0, 1]


def test_mtucap_passes_over_ports_without_a_link():
    ports = data("links", "-F", "mtucap:2048", fabric="down-ports")
    assert ports["matching_links"] == 1 and ports["focus"]["count"] == 2


def test_a_route_selects_its_ports():
    source, destination = "node:n00000 hfi1_0", "node:n00007 hfi1_0"
    theirs = run(OPAREPORT, "-q", "-X", "fabric.xml", "-o", "route", "-d", 3, "-S", source, "-D", destination, cwd=folder_of("fat3"))
    hops = set(re.findall(r"(?m)^ *(?:100g|->) +(0x\w+) +(\d+)", theirs.stdout))
    links = data("links", "-F", f"route:{source}:{destination}", fabric="fat3")["links"]
    assert len(hops) >= 8 and {(p["node_guid"], str(p["port_num"])) for link in links for p in link["ports"]} == hops


@pytest.mark.parametrize("fabric", ["scrambled-lmc", "ring-faults"])
def test_many_routes_select_the_ports_of_each(fabric):
    def ports(source):
        done = report("-o", "lids", "--json", "-F", f"route:{source}:nodepat:*[0-5]*", fabric=fabric)
        focus = json.loads(done.stdout)["reports"]["lids"]["focus"]
        return [(port["node"]["node_guid"], port["port_num"]) for port in focus["ports"]]

    hosts = data("brnodes", fabric=fabric)["adapters"]["nodes"]
    assert ports("nodetype:FI") == list(dict.fromkeys(port for host in hosts for port in ports(f"nodeguid:{host['node_guid']}")))


@pytest.mark.parametrize("pattern", ["n0000[0-5]*", "*1*", "n00003 hfi1_0", "le?f*", r"n0\0002*", "spine*"])
def test_a_file_of_patterns_selects_what_the_pattern_does(pattern):
    assert data("lids", "-F", "nodepatfile:-", input=pattern) == data("lids", "-F", f"nodepat:{pattern}")


def test_a_bad_option_is_named_with_the_program(tmp_path):
    (tmp_path / "opareport").symlink_to(FABSCOPE)
    assert "opareport has no option -z; see `opareport --help`" in run(tmp_path / "opareport", "--xml", "-zq", status=2).stderr
    assert "report has no option --xml=1; see `fabscope report --help`" in report("--xml=1", "-x", status=2).stderr


def test_the_power_class_is_no_revision():
    text, xml = (report("-o", "links", "-d", 9, *form, fabric="sound").stdout for form in ([], ["-x"]))
    assert set(re.findall("PowerClass: (.*)", text)) == set(re.findall("<PowerClass>(.*)<", xml)) != set()


def test_an_entry_with_one_end_is_well_formed_and_has_its_line_as_id():
    topology = "<Topology><LinkSummary>\n\n<Link><Port><NodeDesc>gone</NodeDesc></Port></Link></LinkSummary></Topology>"
    root = ElementTree.fromstring(report("-o", "verifylinks", "-x", "-T", "-", input=topology, status=0).stdout)
    assert [int(link.get("id"), 16) for link in root.iter("Link") if link.findtext("Problem") == "Missing Link"] == [3]


@pytest.mark.parametrize("script, words", [
    ("opaextractlink", "-T plan.xml"), ("opaextractlids", ""), ("opaextracterror", ""), ("opaextractperf", ""),
    ("opaextractsellinks", "-F nodetype:FI"), ("opaextractmissinglinks", "-T plan.xml")])
def test_scripts_give_the_same_with_us_in_the_place_of_opareport(script, words, tmp_path):
    outputs = []
    for program in FABSCOPE, OPAREPORT:
        folder = tmp_path / program.name
        folder.mkdir()
        (folder / "opareport").symlink_to(program)
        (folder / "opaxmlextract").symlink_to(PEERS / "usr/sbin/opaxmlextract")
        (folder / script).write_text((PEERS / "usr/sbin" / script).read_text().replace("/usr/sbin", str(folder)))
        outputs.append(run("bash", folder / script, *words.split(), "-X", "fabric.xml", "-q", cwd=folder_of("ring-faults"),
                           status=0).stdout)
    assert outputs[0] == outputs[1] and outputs[0].count("\n") >= 2
