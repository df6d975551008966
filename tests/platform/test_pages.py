"""Reports in a browser, as their readers use them: each example's, and ones with long names."""

import base64
import csv
import io
import re
import shutil

import numpy as np
import polars as pl
import pytest

from tests.platform.browser import chromium
from tests.support import EXAMPLES

pytestmark = [pytest.mark.slow, pytest.mark.needs("chromium")]
KINDS = ("rates", "gaze", "kinetics", "hazards", "experiments")
STUDIES = (*KINDS, *sorted(path.parent.name for path in EXAMPLES.glob("*/study.toml")))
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
LABEL_FAULTS = """() => {
    const page = document.documentElement.getBoundingClientRect();
    const labels = [...document.querySelectorAll("text")].filter((text) => text.textContent.trim());
    const boxes = labels.map((text) => text.getBoundingClientRect());
    const isSlanted = (text) => Math.abs(text.getCTM().a * text.getCTM().b) > 0.01;
    const shared = (a, b, from, to) => Math.min(a[to], b[to]) - Math.max(a[from], b[from]);
    const faults = [];
    labels.forEach((text, index) => {
        const box = boxes[index];
        if (box.left < page.left - 1 || box.right > page.right + 1
            || box.top < page.top - 2 || box.bottom > page.bottom + 2)
            faults.push(`cut off: ${text.textContent}`);
        // A box includes the space between lines, which neighbours may share.
        const other = labels.find((other, n) => n < index && !isSlanted(text) && !isSlanted(other)
            && shared(box, boxes[n], "left", "right") > 3
            && shared(box, boxes[n], "top", "bottom") > 3);
        if (other) faults.push(`overlap: ${text.textContent} and ${other.textContent}`);
    });
    return faults;
}"""
SMALLEST_LEGIBLE_PIXELS = 8
PRINTED_NUMBERS = re.compile(
    r"'?[−+\-<≤≥(\[]?\s?[\d∞][\d,.e−+\-]*\s?(%|×|points)?"
    r"([\s(\[\]),/–±;]*(to|of)?\s*[−+\-]?[\d∞][\d,.e−+\-]*%?[)\]]?)*"
)
JARGON = ("nominal", "guarded", "standing", "escape", "mutant", "estimand", "safe bound")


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
def reports(examples_run):
    lab, _ = examples_run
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


def visit(page, path, width, height=900):
    page.set_viewport_size({"width": width, "height": height})
    page.goto(path.as_uri())


def unfold(page, path, width):
    visit(page, path, width)
    page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")


def decoded(address):
    return base64.b64decode(address.partition("base64,")[2]).decode("utf-8-sig")


@pytest.mark.parametrize("folder", [*STUDIES, "."])
def test_nothing_overflows(page, reports, folder):
    for width in (320, 390, 1400):
        unfold(page, reports / folder / "index.html", width)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(SPILLING_TABLES) == []


@pytest.mark.parametrize("study", STUDIES[len(KINDS) :])
def test_the_first_screen_has_the_verdict_a_figure_and_what_to_do(page, reports, study):
    def bottom(selector):
        box = page.locator(selector).first.bounding_box(timeout=1000)
        return box["y"] + box["height"]

    for width, height in ((1280, 800), (390, 844)):
        visit(page, reports / study / "index.html", width, height)
        assert max(bottom(".headline"), bottom(".next-step")) <= height
        assert bottom(".opening img:visible") <= height


@pytest.mark.parametrize("study", STUDIES)
def test_our_words_are_explained_and_kept_off_the_first_screen(page, reports, study):
    visit(page, reports / study / "index.html", 1280)
    assert not re.search("nominal|guarded|estimand", page.inner_text(".opening"), re.IGNORECASE)
    unfold(page, reports / study / "index.html", 1280)
    prose = " ".join(page.locator("main :is(p, li, th, caption, summary)").all_inner_texts())
    explained = " ".join(page.locator("dt").all_inner_texts())
    used = [word for word in JARGON if re.search(rf"\b{word}s?\b", prose.lower())]
    assert [word for word in used if word not in explained.lower()] == []


@pytest.mark.parametrize("study", STUDIES)
def test_every_figure_is_whole_and_legible_on_the_smallest_phone(page, reports, study):
    unfold(page, reports / study / "index.html", 320)
    images = page.locator("figure img:visible").all()
    assert len(images) == page.locator("figure").count() > 0
    for image in images:
        box, svg = image.bounding_box(), decoded(image.get_attribute("src"))
        assert 0 <= box["x"] <= 320 - box["width"]
        scale = box["width"] / float(re.search(r'width="([\d.]+)pt"', svg)[1])
        sizes = re.findall(r'<text style="[^"]*?([\d.]+)px', svg)
        assert scale * min(map(float, sizes)) >= SMALLEST_LEGIBLE_PIXELS, image.get_attribute("alt")


@pytest.mark.parametrize("study", STUDIES)
def test_every_figure_names_its_study_and_loses_no_label(page, reports, study):
    faults = {}
    for figure in (reports / study).rglob("*.svg"):
        page.goto(figure.as_uri())
        faults[f"{figure.parent.name}/{figure.name}"] = page.evaluate(LABEL_FAULTS)[:3]
        assert re.search(f">{study} · (synthetic|observed|evidence)", figure.read_text("utf-8"))
    assert faults and {name: found for name, found in faults.items() if found} == {}


@pytest.mark.parametrize(
    "figure", ["rates/leaderboard", "gaze/trials-1-strict", "kinetics/curves", "experiments/forest"]
)
def test_long_names_stay_apart_in_figures(reports, figure):
    kind, name = figure.split("/")
    drawn = (reports / kind / f"figures/{name}.svg").read_text(encoding="utf-8")
    assert all(f"_{number:02}_" in drawn for number in range(len(NAMES)))


def is_printed_number(text):
    is_plain = re.fullmatch(r"-?\d+(\.\d+)?(e[+-]\d+)?|[\d-]{10}", text)
    return bool(PRINTED_NUMBERS.fullmatch(text)) and not is_plain


@pytest.mark.parametrize("study", STUDIES)
def test_every_saved_table_has_numbers_as_numbers_and_names_its_study(reports, study):
    html = (reports / study / "index.html").read_text("utf-8")
    as_text = {}
    for name, address in re.findall(r'download="([^"]*\.csv)" href="([^"]*)"', html):
        assert name.startswith(study)
        for row in csv.DictReader(io.StringIO(decoded(address))):
            assert (row["study"], bool(row["evidence"])) == (study, True)
            as_text |= {
                (name, heading): text
                for heading, text in row.items()
                if is_printed_number(text) and not heading.lower().startswith("exact")
            }
    assert as_text == {}


@pytest.mark.parametrize("study", STUDIES)
def test_a_page_sent_alone_has_its_methods_settings_and_files(page, reports, study, tmp_path):
    unfold(page, shutil.copy(reports / study / "index.html", tmp_path / "sent.html"), 1280)
    methods = page.locator("section", has=page.locator("h2", has_text="Methods, for a paper"))
    text = " ".join(methods.locator("p").all_inner_texts())
    listed = " ".join(methods.locator("li").all_inner_texts())
    cited = set(re.findall(r"[A-Z][\w-]+(?: et al\.)?(?:, | \()((?:19|20)\d\d)\b", text))
    assert cited and all(f"({year})" in listed for year in cited)
    shown = page.inner_text("main")
    assert f"evalplatform reproduce {study}.zip" in shown
    assert f'kind = "{study.partition("-")[0]}"' in shown
    assert not page.locator("a.back").is_visible()
    for link in page.locator("#files a").all():
        beside = (reports / study / link.inner_text()).read_bytes().decode("utf-8-sig")
        assert decoded(link.get_attribute("href")) == beside
        assert study in beside.replace("\\", ""), link.inner_text()


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value


def test_a_saved_table_equals_the_warehouse_at_full_precision(page, reports, examples_run):
    study = "rates-prompt-injection"
    unfold(page, reports / study / "index.html", 1400)
    saved = downloaded(page, page.locator(".grid a.save").first).path()
    assert saved.read_bytes().startswith(b"\xef\xbb\xbf")
    (row,) = pl.read_csv(saved).iter_rows(named=True)
    failures = examples_run[0].sql(
        f"SELECT estimate, high FROM answers WHERE study = '{study}' AND versus IS NOT NULL "
        "AND scope = 'these-tasks'"
    )
    numbers = row["Estimate (points)"], row["On these tasks low (points)"]
    assert numbers == pytest.approx([-100 * value for value in failures.row(0)], rel=1e-14)
    assert (row["study"], row["evidence"]) == (study, "synthetic")


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_figure_is_the_one_shown(page, reports, kind):
    unfold(page, reports / kind / "index.html", 1400)
    buttons = page.locator("figure").first.locator("button").all()
    svg, png = (downloaded(page, button) for button in buttons)
    name = svg.suggested_filename.removeprefix(f"{kind}-")
    assert svg.path().read_bytes() == (reports / kind / "figures" / name).read_bytes()
    assert png.path().read_bytes().startswith(b"\x89PNG") and png.path().stat().st_size > 10_000


def test_folded_sections_print(page, reports):
    visit(page, reports / "rates/index.html", 1400)
    folded = page.locator("details table").last
    assert not folded.is_visible()
    page.emulate_media(media="print")
    assert all(
        table.evaluate("(t) => t.checkVisibility()") for table in page.locator("table").all()
    )


def test_the_index_keeps_its_search_after_back(page, reports):
    unfold(page, reports / "gaze/index.html", 390)
    page.get_by_role("link", name="All studies").click()
    assert page.locator("article:visible").count() == len(STUDIES)
    page.get_by_label("Search").fill("PUROMYCIN")
    page.locator("article:visible h2 a").click()
    page.wait_for_url("**/kinetics-puromycin/index.html")
    page.go_back()
    assert page.get_by_label("Search").input_value() == "PUROMYCIN"
    assert page.locator("article:visible").count() == 1
