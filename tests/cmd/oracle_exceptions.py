"""Where `fabscope report` may differ from opareport. The manual lists each, and each has a test of its own."""

import re

# (reports or None for all, pattern, replacement), applied to the output of both programs.
BOTH = [
    # The program's path and arguments; opareport does not escape them.
    (None, r'(<(?:Report|Snapshot) .*?) options=".*?"( stats=| ?>)', r"\1\2"),
    # The id of a topology entry is a memory address there, and its line in the file here.
    ("verify.*", r'<(Node|SM|Link|InputNode|InputSM|InputLink) id="0x0000[0-9a-f]{12}"', r"<\1"),
    # opareport's text gives the vendor's revision as the power class.
    (None, r"^( +PowerClass:) .*", r"\1"),
]

# The same, applied to opareport's output alone: its bugs, mended.
MENDED = [
    # It closes the second end of an entry that has only one.
    ("verify.*", r"^( *</Port>\n)(?: *<Problem>.*\n)?\1", r"\1"),
]


def arguments(words):
    """What opareport must be given to print what these arguments ask for."""
    return words


def not_comparable(case, words, status):
    """Whether a bug of opareport leaves nothing to compare with."""
    return status < 0 and any(word.startswith("mtucap:") for word in words)


def substitute(rules, case, text):
    for reports, pattern, replacement in rules:
        if reports is None or any(re.fullmatch(reports, report) for report in case.report.split("+")):
            text = re.sub(pattern, replacement, text, flags=re.M)
    return text


def reconcile(case, words, ours, theirs):
    return substitute(BOTH, case, ours), substitute(BOTH, case, substitute(MENDED, case, theirs))
