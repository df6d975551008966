"""Each kind's report in a browser, with long names and many arms or series."""

import csv
import shutil

import numpy as np
import polars as pl
import pytest

from tests.platform.browser import chromium
from tests.support import EXAMPLES, Lab

pytestmark = [pytest.mark.slow, pytest.mark.needs("chromium")]
KINDS = ("rates", "gaze", "kinetics", "hazards", "experiments")
NAMES = [f"20260102_agent-with_a-very_long-name_{n:02}_".ljust(60, "x") for n in range(12)]
SETTINGS = {
    "rates": "[coverage]\nreplicates = 20",
    "gaze": "[policies.strict]\nmax_trial_loss_fraction = 0.2",
    "kinetics": f'reference = "{NAMES[0]}"',
    "experiments": f"""
        design = {{ unit = "task", condition = "arm", repetition = "episode", paired = true }}
        outcomes = [{{ name = "score", type = "continuous" }}]
        contrasts = [{{ outcome = "score", a = "*", b = "{NAMES[0]}" }}]""",
}
SPILLING_TABLES = """() => [...document.querySelectorAll(".grid .scroll")]
    .filter((box) => box.scrollWidth > box.clientWidth + 1)
    .map((box) => box.querySelector("tr").innerText)"""
CUT_LABELS = """() => {
    const page = document.documentElement.getBoundingClientRect();
    return [...document.querySelectorAll("text")].filter((text) => {
        const box = text.getBoundingClientRect();
        return box.left < page.left - 1 || box.right > page.right + 1
            || box.top < page.top - 2 || box.bottom > page.bottom + 2;
    }).map((text) => text.textContent);
}"""


def synthetic_rows(kind):
    rng = np.random.default_rng(1)
    who, item, repeat = np.indices((len(NAMES), 12, 3)).reshape(3, -1)
    name, noise = np.array(NAMES)[who], rng.normal(size=len(who))
    if kind == "kinetics":
        substrate = 2.0**item
        rate = (10 + who) * substrate / (30 + substrate) + 0.2 * noise
        return {"series": name, "substrate": substrate, "rate": rate}
    if kind == "gaze":
        x = np.where(noise + who / 12 > 1.5, np.nan, 500 + noise)
        times = (item * 3 + repeat) * 4
        return {"participant": name, "trial": item // 3, "timestamp": times, "x": x, "y": x}
    rows = {"arm": name, "task": np.array(NAMES)[item], "episode": repeat}
    score = noise + who / 4 - 1.5
    outcome = np.where(score > 0, "success", "failure")
    return rows | ({"outcome": outcome} if kind == "rates" else {"score": score})


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("pages"))
    for kind, settings in SETTINGS.items():
        rows = pl.DataFrame(synthetic_rows(kind), nan_to_null=True).write_csv()
        head = f'kind = "{kind}"\ntitle = "{NAMES[0]}"\nevidence = "synthetic"\n'
        lab.write(kind, head + settings, {"rows.csv": rows})
    folder = shutil.copytree(EXAMPLES / "hazards-metaworld", lab.root / "data/hazards")
    episodes = pl.read_csv(folder / "episodes.csv", infer_schema=False)
    long = episodes.with_columns(pl.col("policy", "task").str.pad_end(60, "x"))
    long.write_csv(folder / "episodes.csv")
    for kind in KINDS:
        lab.compute(kind)
    return lab.workspace.reports


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser):
    with browser.new_page() as opened:
        yield opened


def unfold(page, path, width):
    page.set_viewport_size({"width": width, "height": 900})
    page.goto(path.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")


@pytest.mark.parametrize("width", [390, 1400])
@pytest.mark.parametrize("folder", [*KINDS, "."])
def test_nothing_overflows(page, reports, folder, width):
    unfold(page, reports / folder / "index.html", width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(SPILLING_TABLES) == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_phone_shows_the_opening_figure_whole(page, reports, kind):
    unfold(page, reports / kind / "index.html", 390)
    box = page.locator("figure").first.locator("img:visible").bounding_box()
    assert box["x"] + box["width"] <= 390


@pytest.mark.parametrize("kind", KINDS)
def test_no_figure_cuts_off_a_label(page, reports, kind):
    cut = {}
    for figure in (reports / kind).rglob("*.svg"):
        page.goto(figure.as_uri())
        cut[figure.name] = page.evaluate(CUT_LABELS)
    assert cut and cut == {name: [] for name in cut}


@pytest.mark.parametrize(
    "figure", ["rates/leaderboard", "gaze/trials-1-strict", "kinetics/curves", "experiments/forest"]
)
def test_long_names_stay_apart_in_figures(reports, figure):
    kind, name = figure.split("/")
    drawn = (reports / kind / f"figures/{name}.svg").read_text(encoding="utf-8")
    assert all(f"_{number:02}_" in drawn for number in range(len(NAMES)))


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path()


@pytest.mark.parametrize("kind", KINDS)
def test_a_download_equals_its_table_or_figure(page, reports, kind):
    unfold(page, reports / kind / "index.html", 1400)
    for grid in page.locator(".grid").all()[:6]:
        shown = grid.locator("tr").evaluate_all(
            "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
        )
        with downloaded(page, grid.locator("a.save")).open(encoding="utf-8-sig") as file:
            saved = [[cell.removeprefix("'") for cell in row] for row in csv.reader(file)]
        assert saved[: len(shown)] == shown
    figure = page.locator("figure").first
    name = figure.locator("img").first.get_attribute("data-name")
    svg, png = (downloaded(page, button).read_bytes() for button in figure.locator("button").all())
    assert svg == (reports / kind / f"figures/{name}.svg").read_bytes()
    assert png.startswith(b"\x89PNG") and len(png) > 10_000


def test_the_index_is_searched_and_each_report_leads_back_to_it(page, reports):
    unfold(page, reports / "gaze/index.html", 390)
    page.get_by_role("link", name="All studies").click()
    assert page.locator("article:visible").count() == len(KINDS)
    page.get_by_label("Search").fill("KINETICS")
    assert page.locator("article:visible").count() == 1
