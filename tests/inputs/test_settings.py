"""The settings that every kind shares, through the rates kind."""

from fractions import Fraction

import pytest

from evalplatform import InputError
from evalplatform.rates.tables import EPISODES

QUICK = 'kind = "rates"\ncoverage = { replicates = 0 }\n'
TABLE = "task,outcome,level\na,0,easy\nb,1,hard\nwarm-up,oops,easy\n"
EXCLUDE = '[[exclude]]\nwhere = { task = ["warm-up"] }\nreason = "practice"\n'


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("sede = 3", 'key sede: there is no such key. Did you mean "seed"'),
        ('[columns]\ntsak = "x"', r'columns\.tsak: .* Did you mean "task"'),
        ("[arms]\nseed = 3", "belongs at the top level"),
        ('[[sources]]\npath = "e.csv"\nlables = {}', r'sources\[1\]\.lables: .*"labels"'),
        (r'files = ["C:\Users\me\e.csv"]', "forward slashes"),
        (r'files = ["logs\new.csv"]', "forward slashes"),
        ("level = 95", "key level: .* less than 1"),
        ('evidence = "real"', "'observed'"),
        ('encoding = "hex"', "no text encoding"),
        ('files = ["nothing*.csv"]', r'no file matches "nothing\*.csv"'),
        ('files = ["e.csv", "*.csv"]', "would count twice"),
        ('[[exclude]]\nwhere = { task = "a" }', r"exclude\[1\].reason: it is required"),
        ('[[exclude]]\nwhere = { levle = "a" }\nreason = "r"', 'no column "levle"'),
        ('columns.keep = ["arm"]', "already a column"),
        ('[[sources]]\npath = "e.csv"\npath_pattern = "{arm}.tsv"', "path_pattern"),
        ('[[sources]]\npath = "e.csv"\nformat = "inspekt"', 'Did you mean "inspect"'),
    ],
)
def test_a_mistake_names_its_key_and_its_fix(lab, settings, message):
    with pytest.raises(InputError, match=message):
        lab.results(QUICK + settings, {"e.csv": TABLE})


def test_bom_crlf_and_an_exact_level(lab):
    folder = lab.write("s", "", {"e.csv": TABLE, "README.txt": "not data", "~$e.xlsx": "a lock"})
    text = QUICK + "level = 0.9\n" + EXCLUDE
    (folder / "study.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert lab.compute("s", report=False).settings.exact_level == Fraction(9, 10)


def test_labels_path_patterns_and_kept_columns(lab):
    settings = """
    columns.keep = ["level", "site"]
    [[sources]]
    path = "runs/*/*.csv"
    path_pattern = "{arm}/day-{episode}.csv"
    labels = { site = 3 }
    """
    files = {f"runs/{arm}/day-01.csv": TABLE for arm in ("né", "old")}
    rows = lab.results(QUICK + settings + EXCLUDE, files).read(EPISODES)
    assert rows.select("arm", "episode", "level", "site", "source_file").row(1) == (
        *("né", "01", "hard", "3", "runs/né/day-01.csv"),
    )
    assert rows.height == 4


def test_studies_may_keep_columns_of_any_name(lab):
    for study, name in (("a", "FileName"), ("b", "filename"), ("c", "*")):
        lab.write(
            study,
            QUICK + f'columns.keep = ["{name}"]',
            {"e.csv": f"task,outcome,{name}\nt,0,{study}\n"},
        )
        lab.compute(study)
    kept = lab.sql('SELECT filename, "*" FROM history.episodes ORDER BY study').rows()
    assert kept == [("a", None), ("b", None), (None, "c")]


def test_exclusions_are_counted_shown_and_checked(lab):
    more = '[[exclude]]\nwhere = { level = "easy" }\nreason = "too easy"\n'
    idle = '[[exclude]]\nwhere = { task = "z" }\nreason = "typo"\n'
    lab.write("s", QUICK + EXCLUDE + more + idle, {"e.csv": TABLE})
    lab.compute("s")
    assert lab.sql("SELECT reason, rows FROM exclusions").rows() == [
        ("practice", 1),
        ("too easy", 1),
        ("typo", 0),
    ]
    assert "3 rows read; 2 excluded, 1 analysed" in lab.page("s")
    assert (
        "typo"
        in lab.sql(
            "SELECT message FROM checks WHERE name = 'exclusions_match' AND NOT passed"
        ).item()
    )


def test_ids_that_nearly_match_are_the_users_to_settle(lab):
    files = {"e.csv": "task,outcome\nPick,0\npick ,1\n007,1\n 7,0\n"}

    def tasks(setting):
        return lab.results(QUICK + setting, files).read(EPISODES)["task"].to_list()

    with pytest.raises(InputError, match=r'"Pick", "pick " differ only .* ids = "merge"'):
        tasks("")
    assert tasks('ids = "merge"') == ["Pick", "Pick", "007", "7"]
    assert tasks('ids = "exact"') == ["Pick", "pick ", "007", " 7"]


def test_an_accent_is_the_same_however_it_is_stored(lab):
    results = lab.results(QUICK, {"e.csv": "task,outcome\ncaf\u00e9,0\ncafe\u0301,1\n"})
    assert results.read(EPISODES)["task"].to_list() == ["caf\u00e9"] * 2


def test_joined_ids_never_collide(lab):
    table = "suite,task,outcome\na/b,c,0\na,b/c,1\n"
    results = lab.results(QUICK + 'columns.task = ["suite", "task"]', {"e.csv": table})
    assert results.read(EPISODES)["task"].n_unique() == 2
