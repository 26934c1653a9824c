"""The page of a site: several subnets, Ethernet and hosts."""

import pytest
from host_listings import adapter, ibstat, prefixed
from site_files import write_infiniband, write_roce
from support import check

pytest_plugins = ["page_support"]
pytestmark = pytest.mark.plain_build


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return write_infiniband(write_roce(tmp_path_factory.mktemp("site"), "--fault", "crc"))


def choose(page, findings, kind, subnet):
    rank, finding = next((i, f) for i, f in enumerate(findings) if (f["kind"], f.get("subnet")) == (kind, subnet))
    page.click("#list .topic", rank)
    assert page.text("#detail h2") == finding["summary"]
    return finding


def shown(page):
    return page.text("#subnets [aria-current=true]").lstrip("✕!i")


def test_one_list_leads_to_each_map(page, site):
    page.open(site)
    findings = check(site)["findings"]
    assert all(row.endswith(f["summary"]) for row, f in zip(page.texts("#list .topic"), findings, strict=True))
    assert shown(page) == "compute" and "leaf003" in " ".join(text.text for text in page.drawing().texts)

    choose(page, findings, "link-slow", "storage")
    assert shown(page) == "storage" and page.texts(".ends [scope=col]") == ["edge003", "core001"]
    drawn = " ".join(text.text for text in page.drawing().texts)
    assert "edge003" in drawn and "leaf003" not in drawn
    page.load(page.driver.current_url)
    assert shown(page) == "storage" and "silence link-slow edge003 6" in page.text("#silence")
    page.click("#tab-acceptance")
    assert "edge003" in page.text("#open-items") and "leaf003 port 8" not in page.text("#open-items")
    assert "Fail" not in page.text("[data-criterion=routes]")
    page.click("#subnet-0")
    assert "Fail" in page.text("[data-criterion=routes]")

    page.click("#tab-findings")
    choose(page, findings, "link-inactive", None)
    assert shown(page) == "Hosts" and page.texts(".hosts [aria-current=true] bdi") == ["node007"]
    page.click("#detail .names .link")
    assert page.text("#detail h2") == "node007" and "stateInit" in page.texts(".facts tr")
    page.click(".on-map", 1)
    assert (shown(page), page.text("#detail h2")) == ("storage", "node007 mlx5_1")
    assert "firmware28.39.1002" in page.texts(".facts tr")

    page.click("#tab-repairs")
    page.click("#work .link", page.texts("#work .link").index("leaf003"))
    assert shown(page) == "compute" and page.text("#detail h2").startswith("leaf003 port")


def test_ethernet_has_names_and_settings_but_no_lids(page, site):
    page.open(site, view="#subnet=ethernet")
    assert not page.all("#tab-route")
    page.enter("#search", "leaf001:ethernet4")
    assert page.text("#detail h2") == "leaf001 Ethernet4"
    assert "0x" not in page.text("#detail > .quiet") and "LID" not in page.text("#detail")
    assert {"portEthernet4eth0", "PFCpriority 3priority 3"} <= set(page.texts(".ends tr"))
    assert page.texts(".front .socket")[1].startswith("4")
    page.click("#tab-acceptance")
    assert page.all("[data-criterion=errors]") and not page.all("[data-criterion=manager]")


def test_hosts_alone(page, tmp_path):
    name = "<img>"
    (tmp_path / "ibstat.txt").write_text(prefixed({f"gpu{n}": ibstat([adapter(n, 0, state=2 if n == 3 else 4, firmware=name)])
                                                   for n in range(1, 12)}))
    page.open(tmp_path / "ibstat.txt")
    assert page.text("#verdict h1") == "CRITICAL" and page.texts("#tabs button") == ["findings", "repairs"]
    assert page.texts(".hosts bdi")[:3] == ["gpu3", "gpu1", "gpu2"]
    page.keys("j")
    assert page.text("#detail h2").startswith("gpu3 mlx5_0")
    page.keys("/", "gpu1")
    assert page.texts(".hosts bdi") == ["gpu1", "gpu10", "gpu11"]
    page.click(".hosts button")
    assert f"firmware{name}" in page.texts(".facts tr")
