"""What the UI shows in a browser, and what its buttons do, on one workspace of several studies."""

import http.client
import re
import signal
from urllib.parse import urlsplit

import pytest

from tests.platform.browser import chromium
from tests.platform.served import PATIENCE_SECONDS, eventually, runs, serving, succeeded
from tests.platform.studies import episodes, write_study
from tests.support import Lab

pytestmark = [
    pytest.mark.slow,
    pytest.mark.needs("chromium"),
    pytest.mark.usefixtures("shared_work"),
]
GATE = '[[gates]]\nname = "hardly ever fails"\narm = "new"\nmax_high = 0.1'
HANDSHAKE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
    "Sec-WebSocket-Protocol": "graphql-ws",
}


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("shown"))
    write_study(lab, "gated", extra=GATE)
    (write_study(lab, "warned") / "episodes.csv").write_text(episodes() + "t0,new,9,\n")
    (write_study(lab, "broken") / "episodes.csv").write_text("x,y\n1,2\n")
    (lab.root / "data/dropped").mkdir()
    lab.cli("run", expect=1)
    return lab


@pytest.fixture(scope="module")
def address(shown):
    with serving(shown, signal.SIGINT, "--allow-host", "Evals.example.org") as address:
        yield address


@pytest.fixture(scope="module")
def page(address):
    with chromium() as browser:
        page = browser.new_page(base_url=address, viewport={"width": 1600, "height": 1300})
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        yield page


def check_icon(page):
    """The name of the icon beside the check that is open: `cancel` is red, `warning` yellow."""
    result = page.get_by_text("Evaluation result").locator("..")
    return result.get_by_role("img").first.get_attribute("aria-label")


@pytest.mark.parametrize(
    ("study", "words", "icon"),
    [("gated", "hardly ever fails: ", "cancel"), ("warned", "episodes_resolved: ", "warning")],
)
def test_a_failed_gate_is_red_and_named_and_a_warning_is_yellow(page, study, words, icon):
    page.goto(f"/assets/studies/{study}?view=checks")
    page.get_by_text(words).first.wait_for()
    assert check_icon(page).startswith(icon)


def test_a_failed_studys_page_has_the_message_and_leads_to_the_step_that_failed(page):
    page.goto("/assets/studies/broken")
    page.get_by_text('it has no column "task"').first.wait_for()
    page.get_by_role("row").filter(has=page.get_by_text("run", exact=True)).get_by_role(
        "link"
    ).click()
    page.get_by_text("Errored (1)").wait_for()
    page.get_by_text('no column "task"').first.wait_for()


def test_the_overview_names_a_folder_that_is_no_study(page):
    page.goto("/assets/all_studies")
    page.get_by_text("evalplatform add data/dropped").wait_for()
    page.get_by_text(
        re.compile(r"\(evidence undeclared\): new is worse .* hardly ever fails")
    ).wait_for()


def computed_in(lab, run):
    query = f"SELECT asset FROM history.materialisations WHERE run_id = '{run['runId']}'"
    return set(lab.sql(query)["asset"])


def newly_succeeded(address, before):
    known = {run["runId"] for run in before}
    (run,) = eventually(lambda: [r for r in succeeded(address, bool) if r["runId"] not in known])
    return run


def test_one_asset_runs_its_stage_and_the_gate_stays_red(shown, address, page):
    before = runs(address)
    page.goto("/assets/rate_planning?view=partitions&partition=gated")
    page.get_by_role("button", name="Materialize").first.click()
    page.get_by_role("button", name="Launch 1 run").click()
    run = newly_succeeded(address, before)
    assert run["tags"]["dagster/partition"] == "gated"
    made = eventually(lambda: computed_in(shown, run))
    assert ("rates_answers" in made, len(made)) == (True, 6)
    page.goto("/assets/rates_answers?view=checks&checkDetail=release_gates")
    page.get_by_text("hardly ever fails: ").first.wait_for()
    assert check_icon(page) == "cancel"
    page.get_by_role("tab", name="Partitions").last.click()
    page.get_by_text("Failed (1)", exact=True).wait_for()


def test_re_executing_a_commands_run_computes(shown, address, page):
    before = runs(address)
    (first,) = succeeded(address, lambda tags: tags["dagster/partition"] == "warned")
    page.goto(f"/runs/{first['runId']}")
    page.get_by_role("button", name="Re-execute all").click()
    again = newly_succeeded(address, before)
    assert {"episodes", "rate_intervals", "rates_publish"} <= computed_in(shown, again)


def test_reports_without_the_slash_is_the_index(page):
    page.goto("/reports")
    page.get_by_role("link", name="gated").first.click()
    assert page.url.endswith("/reports/gated/index.html")


def answer(address, path, headers):
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    connection.request("GET", path, headers=headers)
    status = connection.getresponse().status
    connection.close()
    return status


@pytest.mark.parametrize(
    ("headers", "is_allowed"),
    [
        ({}, True),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, True),
        ({"Host": "[::1]:9000"}, True),
        ({"Host": "evals.example.org", "Origin": "https://evals.example.org"}, True),
        ({"Host": "other.example.org"}, False),
        ({"Host": "localhost.example.org"}, False),
        ({"Origin": "https://other.example.org"}, False),
        ({"Origin": "http://127.0.0.1.example.org"}, False),
        ({"Origin": "null"}, False),
    ],
)
def test_it_answers_only_to_its_own_names(address, headers, is_allowed):
    pages = [answer(address, path, headers) for path in ("/server_info", "/reports/")]
    socket = answer(address, "/graphql", headers | HANDSHAKE)
    assert [*pages, socket] == ([200, 200, 101] if is_allowed else [403] * 3)


def test_another_site_may_link_to_a_page_but_not_to_the_api(address):
    linked = {"Sec-Fetch-Site": "cross-site"}
    assert answer(address, "/assets/all_studies", linked) == 200
    assert answer(address, "/graphql?query=%7Bversion%7D", linked) == 403
