"""Where the route reports may differ from opareport's. Each function evens out both outputs of one report."""

import re


def sub(pattern, replacement, text):
    return re.sub(pattern, replacement, text, flags=re.M)


def unresolved_end(our_status, theirs):
    """opareport exits with 0 after an -S or -D that matches nothing."""
    return our_status == 1 and re.search("Report skipped: Invalid .* point syntax: .*FNOT_FOUND", theirs)


def crashed(case, status):
    """opareport's validatepgs crashes on a route that ends at port 0 of a switch on its way."""
    return status < 0 and "validatepgs" in case.report and case.fabric.startswith("scrambled")


def partial_paths(truth, ours, theirs):
    """opareport prints the path to the base LID on SL 0, whichever LID and SL failed."""
    span, switches = 1 << truth["lmc"], truth["switches"]

    def mend(match):
        sl = re.search(r"<SL>(\d+)|^ {10}0x\w{16} +\d+ +(\d+)   [FS]", match[1], flags=re.M)
        lid = int(re.search(r"(?:<DLID>|-> )(0x\w+)", match[1])[1], 16)
        return match[1] if (sl and int(sl[1] or sl[2])) or (lid > switches and lid % span) else match[0]

    text = r"(^ {10}0x.*\n-> .*\n)IncompletePath:\n(?: {4}\S.*\n)*"
    xml = r"(<Path>\n(?:(?! *</?(?:Incomplete)?Path>).*\n)*) *<IncompletePath>\n(?:(?! {12}</Incomplete).*\n)*.*\n"
    return [sub(text, mend, sub(xml, mend, output)) for output in (ours, theirs)]


def credit_loops(truth, ours, theirs):
    """Keeps the broken routes, the verdict and the counts. test_report_routes.py checks that cycles are real."""
    theirs = sub(r"^(\[\d+\] )?(START|END) .*\n|^(\[\d+\] )?\d+ of \d+ (HFI )?nodes completed\n", "", theirs)
    theirs = sub(r"^(?: *\[\d+\]|Adding vector|Add arc|Old size|New size).*\n", "", theirs)
    ours, theirs = hidden_routes(truth, ours, theirs)
    # opareport leaves out the longest routes.
    ours = sub(r"^Hops summary.*\n(?!Hops)", "", ours)
    outputs = []
    for text in (ours, theirs):
        text = sub(r"^(Deadlock detected in routes.*\n)(?s:.*?)(?=^-{79}$)", r"\1", text)
        text = sub(r"^\n? +(?:</?LinkSummary|<CreditLoopSplit)(?s:.*?)(?=^</ValidateCredit)", "", text)
        if truth["lmc"]:  # its graph has only one LID of each adapter
            text = sub(r"^(Routing|Hops|Full graph|Pruned graph) summary.*\n|^ +<(Vertices|Arcs)>.*\n", "", text)
        outputs.append(text)
    return outputs


def port_groups(truth, ours, theirs):
    """opareport's XML is ill-formed, and it stops at the first entry that names a port without a link."""
    theirs = sub(r"<PortGroup Id=(\d+)>", r'<PortGroup Id="\1">', theirs)
    if "<ValidatePortGroups>" in theirs:
        ours = sub(r'^ *<ARError Value="(NoPath|NoPort)">\n.*\n', r"\1\n", ours)
        theirs = sub(r"^ *Unable to find port.*", "NoPort", sub(r"^ *No path to LID.*", "NoPath", theirs))
        ours, theirs = (sub(r"^ *</ARError>\n", "", text) for text in (ours, theirs))
    stops = list(re.finditer(r"^(NoPort|Unable to find port \d+)\n", theirs, flags=re.M))
    end = re.search(r"^(Alternate Routes Tested.*|</ValidatePortGroups>)\n", ours, flags=re.M)
    if stops and end and not re.search("Routes ?Tested", theirs):
        start, their_start = (re.search("Validate ?Port ?Groups", text).start() for text in (ours, theirs))
        ours = ours[:start + stops[-1].end() - their_start] + ours[end.end():]
    return ours, theirs


def multicast(truth, ours, theirs):
    """opareport never checks that a group's members are reached."""
    found = re.search(r"^(?:Member not reached. Num. of paths: | *<MemberNotReached>)(\d+)(?s:.*?)"
                      r"(?=^ Total Analyzed|^ *<AnalyzedMCRoutes)", ours, flags=re.M)
    if found:
        ours = sub(r"(MC Bad Paths |<BadMCRoutes>)(\d+)", lambda m: f"{m[1]}{int(m[2]) - int(found[1])}",
                   ours.replace(found[0], ""))
    return ours, theirs


def lane_mismatches(truth, ours, theirs):
    return ours, sub(r"<(Local|Neighbor) SC=(\d+)>", r'<\1 SC="\2">', theirs)


def dead_entries(truth, ours, theirs):
    """opareport leaves the element open of an entry for a port that is not there."""
    return ours, sub(r"(</EgressPort>\n)(?= +(<Value LID|</LinearFDB))", r"\1            </Value>\n", theirs)


def hidden_routes(truth, ours, theirs):
    """With -P or -H, opareport closes an element that it never opened."""
    return ours, sub(r"(option specified -->\n) *</PortRoutes>\n", r"\1", theirs)


def lid_usage(truth, ours, theirs):
    """Takes out the portusage report, without which opareport's lidusage crashes."""
    return ours, sub(r"^Port Usage\n(?s:.*?)^-{79}\n|^<PortUsage>(?s:.*?)^</PortUsage>\n", "", theirs)


BY_REPORT = {
    "validateroutes": partial_paths, "validatevlroutes": partial_paths, "validatepgs": port_groups,
    "validatecreditloops": credit_loops, "validatevlcreditloops": credit_loops, "validatemcroutes": multicast,
    "vfmember": lane_mismatches, "lidusage": lid_usage, "linear": dead_entries,
    "route": hidden_routes,
}
