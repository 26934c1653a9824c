"""No output replaces an input, a dump of another kind, or a good export."""

import bz2
import gzip
import os
import shutil
import tarfile

import pytest

from support import ROOT, fabscope, mksnapshot

WRITERS = {"page": ["check", "--html"], "snapshot": ["snapshot", "-o"],
           **{name: ["export", name, "-o"] for name in ("slurm", "dot", "graphml", "ibnetdiscover", "plan", "drain")}}
TOPOLOGY = "dumps/ibnetdiscover.txt"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples/faulty-fabric", tmp_path / "dumps")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def refused(folder, kept, *arguments, **options):
    before = (folder / kept).read_bytes()
    done = fabscope(*arguments, status=3, timeout=60, **options)
    assert (folder / kept).read_bytes() == before and done.stdout == ""
    assert "will not replace" in done.stderr
    return done.stderr


@pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)
def test_an_input_is_kept_by_any_name(folder, writer):
    os.symlink(TOPOLOGY, "soft")
    os.link(TOPOLOGY, "hard")
    (folder / "dumps/failed.txt").write_text("ibqueryerrors: command not found\n")
    (folder / "names").write_text("# none yet\n")
    for output in (TOPOLOGY, "dumps/../" + TOPOLOGY, "soft", "hard"):
        assert "is an input" in refused(folder, TOPOLOGY, *writer, output, TOPOLOGY)
        assert "input folder" in refused(folder, TOPOLOGY, *writer, output, "dumps")
    assert "input folder" in refused(folder, "dumps/failed.txt", *writer, "dumps/failed.txt", "dumps")
    assert "is an input" in refused(folder, "names", *writer, "names", "--node-name-map", "names", TOPOLOGY)
    with open(TOPOLOGY) as file:
        assert "standard input" in refused(folder, TOPOLOGY, *writer, TOPOLOGY, "-", stdin=file)


@pytest.mark.parametrize("writer, option", [("page", "--plan"), ("page", "--config"), ("page", "--since"),
                                            ("page", "--m-key-file"), ("drain", "--plan"), ("drain", "--config")])
def test_the_file_of_an_option_is_kept(folder, writer, option):
    (folder / "given").write_text("# ours\n")
    assert "is an input" in refused(folder, "given", *WRITERS[writer], "given", option, "given", TOPOLOGY)


@pytest.mark.parametrize("name", WRITERS)
def test_a_dump_of_another_kind_is_kept_before_anything_is_read(folder, name):
    counters, topology = (folder / "dumps/ibqueryerrors.txt").read_bytes(), (folder / TOPOLOGY).read_bytes()
    (folder / "counters.gz").write_bytes(gzip.compress(counters))
    (folder / "joined").write_bytes(topology + counters)
    with tarfile.open("all.tar", "w") as archive:
        archive.add(TOPOLOGY)
    fabscope("snapshot", TOPOLOGY, "-o", "snapshot", status=0)
    shutil.copy(TOPOLOGY, "ibnetdiscover")
    kept = {"dumps/ibqueryerrors.txt", "dumps/dump_fts.txt", "counters.gz", "joined", "all.tar", "snapshot", "ibnetdiscover"}
    for output in kept - {name}:
        assert "fabric dump" in refused(folder, output, *WRITERS[name], output, "no-such-input")


def test_an_omni_path_snapshot_is_kept(folder):
    snapshot, _ = mksnapshot(folder, "--hosts", 16)
    refused(folder, snapshot, *WRITERS["graphml"], snapshot, TOPOLOGY)


def test_each_output_replaces_its_own_kind_and_what_is_no_dump(folder):
    for name, writer in WRITERS.items():
        (folder / name).write_text("old")
        for output in (name, name) if name in ("snapshot", "ibnetdiscover") else (name, name, "shared"):
            assert fabscope(*writer, output, TOPOLOGY).returncode != 3
            assert (folder / output).read_bytes() != b"old"


@pytest.mark.parametrize("name", ["page", "slurm", "graphml", "plan"])
def test_an_output_can_be_renewed_in_the_input_folder(name):
    for _ in range(2):
        assert fabscope(*WRITERS[name], "dumps/output", "dumps").returncode != 3


@pytest.mark.parametrize("name", ["slurm", "dot", "graphml", "ibnetdiscover", "plan", "drain"])
def test_a_partial_view_replaces_no_export(folder, name):
    text = (folder / TOPOLOGY).read_text()
    (folder / "cut").write_text(text[:len(text) // 2])
    (folder / "good").write_text("node001\n")
    assert "not read whole" in refused(folder, "good", *WRITERS[name], "good", "cut")
    fabscope(*WRITERS[name], "new", "cut", status=0 if name == "drain" else 1)
    assert (folder / "new").exists()


def test_a_file_that_cannot_be_looked_into_is_kept(folder):
    (folder / "cut.bz2").write_bytes(bz2.compress((folder / TOPOLOGY).read_bytes())[:200])
    refused(folder, "cut.bz2", *WRITERS["page"], "cut.bz2", TOPOLOGY)
