"""Files as people save them give the same counts, or an error that names the cause."""

import csv
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from gridwalk.experiments import load_study
from gridwalk.experiments.checks import UserError
from gridwalk.experiments.plan.data.counting import count
from gridwalk.experiments.plan.data.options import Options

CLEAN = "won,arm\n1,A\n0,A\n1,B\n1,A\n0,B\n"
GROUPS = [["A", 2, 3], ["B", 1, 2]]


@pytest.fixture
def read(tmp_path):
    def run(content, rows_are_coins=False, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return count(path, Options(str(path), **options), rows_are_coins)

    return run


@pytest.fixture
def read_workbook(tmp_path):
    def run(sheets, states=(), **options):
        book, path = openpyxl.Workbook(), tmp_path / "data.xlsx"
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = dict(states).get(name, "visible")
            for row in rows:
                sheet.append(row)
        book.save(path)
        return count(path, Options(str(path), **options), False)

    return run


@pytest.fixture
def read_parquet(tmp_path):
    def run(columns, **options):
        path = tmp_path / "data.parquet"
        pq.write_table(pa.table(columns), path)
        return count(path, Options(str(path), **options), False)

    return run


def as_counts(rows):
    return "label,y,n\n" + "".join(f"{label},{z},{n}\n" for label, z, n in rows)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.rstrip(),
        CLEAN.replace(",", ";").replace("1", "1,0"),
        CLEAN.replace(",", "\t").replace("\n", "\r"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n" + CLEAN.replace("\n", "\n\n,\n  \n"),
        "Trial of spring\n" + CLEAN,
        "Trial, spring\n\n" + CLEAN,
        "Trial,\nExported,2024-05-01 noon\n,\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.upper().replace(",", " , "),
        CLEAN.replace("1", "TRUE").replace("0", "False"),
        CLEAN.replace("1", ' "Heads"').replace("0", '"tails "'),
        CLEAN.replace("1", "yes").replace("0", "NO"),
        CLEAN.replace("1", "1.0").replace("A\n", "A,\n").replace("B\n", "B,\n"),
        ",won,arm\n0,1,A\n1,0,A\n2,1,B\n3,1,A\n4,0,B\n",
    ],
)
@pytest.mark.parametrize("outcome", ["Won", None])
def test_ways_of_saving(read, text, outcome):
    found = read(text, by="arm", outcome=outcome)
    assert (found["groups"], found["missing"]) == (GROUPS, 0)


@pytest.mark.parametrize("title", ["", "My coin flips\n", "Flips\n\n", "Flips, in May\n"])
def test_a_single_column(read, title):
    assert read(title + "y\n1\n0\n\n1\n")["groups"] == [[None, 2, 3]]


@pytest.mark.parametrize("ending", ["xlsx", "parquet"])
def test_other_formats(tmp_path, ending):
    table = pd.DataFrame({"won": [1, 0, None, 1, 1, 0], "arm": [*"AABBAB"]})
    path = tmp_path / f"data.{ending}"
    if ending == "xlsx":
        table.to_excel(path, startrow=2, index=False)
    else:
        table.astype({"won": "boolean", "arm": "category"}).to_parquet(path)
    found = count(path, Options(str(path), by="arm"), False)
    assert (found["groups"], found["missing"]) == (GROUPS, 1)
    path.write_text(CLEAN)
    with pytest.raises(UserError, match="cannot be read"):
        count(path, Options(str(path)), False)


def test_missing_outcomes_are_left_out_and_counted(read):
    found = read(CLEAN + ",A\nNA,B\n,\n", by="arm")
    assert (found["groups"], found["missing"]) == (GROUPS, 2)


def test_a_single_column_of_decimals_with_a_quoted_gap(read):
    found = read('y\n1,0\n""\n\n0,0\n')
    assert (found["groups"], found["missing"]) == ([[None, 1, 2]], 1)


def test_a_line_break_inside_quotes_is_text(read):
    assert read('y,note\n1,"called,\nthen left, twice"\n0,\n')["groups"] == [[None, 1, 2]]


def test_another_pair_and_counts(read):
    assert (
        read(CLEAN.replace("1", "Up").replace("0", "down"), by="arm", success="up")["groups"]
        == GROUPS
    )
    assert read(CLEAN, success="0")["groups"] == [[None, 2, 5]]
    counts = "y,n\n0,20\n3,19\n"
    assert read(counts, trials="n")["groups"] == [[None, 3, 39]]
    assert read(counts, True, trials="n")["groups"] == [["row 2", 0, 20], ["row 3", 3, 19]]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN + "\n \n2,A\n", {}, "row 9: '2' is not 0/1"),
        ("y\nmaybe\n1\n0\n", {}, "row 2: 'maybe'"),
        ("r\nup\ndown\nside\n", {"success": "up"}, "row 4: 'side' is a third outcome"),
        ("r\ndown\ndown\n", {"success": "upp"}, "never occurs"),
        ("r\ntrue\ntrue\n", {"success": "1"}, "never occurs"),
        ("y,n\n1,2\n5,4\n", {"trials": "n"}, "row 3: there are more successes"),
        ("y,n\n-1,2\n", {"trials": "n"}, "row 2: '-1' is negative"),
        ("y,n\n1,2.5\n", {"trials": "n"}, "row 2: '2.5' is fractional"),
        ("y;n\n1;1.000\n", {"trials": "n"}, "thousands or a decimal"),
        ("g,y,n\na,1,2\nTotal,1,2\n", {"trials": "n"}, "row 3 looks like a total"),
        (CLEAN, {"outcome": "y"}, "the columns are 'won', 'arm'"),
        ("y,y\n1,0\n", {"outcome": "y"}, "2 columns are called"),
        ("a,b\n1,0\n0,1\n7,1\n", {}, "set data.outcome"),
        (CLEAN + "1,a\n", {"by": "arm"}, "row 7: are 'a' and 'A' one group"),
        (CLEAN + "1,\n", {"by": "arm"}, "row 7: the group is missing"),
        (CLEAN + "1,A,B\n", {}, "row 7 does not have"),
        ("1\n0\n1\n", {}, "no header"),
        ("loss\nwin\nloss\n", {"success": "win"}, "no header"),
        ('y,note\n1,ok\n1,"oops\n0,ok\n1,ok\n', {"outcome": "y"}, "row 3: a quote"),
        ('y,note\n1,"\n0,"\n1,ok\n', {"outcome": "y"}, "row 2: a quote"),
        ("g,y,n\nA,3,10\nB,4,10\n,7,20\n", {"trials": "n"}, "row 4 looks like the total"),
        ("y,n\n0,20\n1,20\n", {}, "looks like counts"),
        ("bought,mobile\nY,1\nN,0\n", {}, "set data.outcome"),
        ("", {}, "empty"),
        ("y\n", {}, "no rows"),
        (CLEAN.encode("utf-16"), {}, "not UTF-8"),
        (CLEAN.encode() + b"1,A\n" * 9000 + b"1,\xe9\n", {}, "UTF.?8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_nothing_is_misread_silently(read, content, options, message):
    with pytest.raises(UserError, match=message):
        read(content, **options)


SHOPS = [("a", 13, 120), ("b", 14, 119), ("c", 2, 31), ("d", 9, 77)]
NORTH, SOUTH, EVERY_SHOP = (27, 239), (11, 108), (38, 347)


@pytest.mark.parametrize("place", range(5))
@pytest.mark.parametrize("name", ["Total", "Yhteensä", ""])
@pytest.mark.parametrize("rows_are_coins", [False, True])
def test_a_total_is_refused_wherever_it_stands(read, place, name, rows_are_coins):
    rows = [*SHOPS[:place], (name, *EVERY_SHOP), *SHOPS[place:]]
    with pytest.raises(UserError, match=f"row {place + 2} looks like .*total") as refusal:
        read(as_counts(rows), rows_are_coins, trials="n")
    assert " move" not in str(refusal.value)


@pytest.mark.parametrize(
    ("rows", "row"),
    [
        ([*SHOPS[:2], ("N", *NORTH), *SHOPS[2:], ("S", *SOUTH)], 4),
        ([("N", *NORTH), *SHOPS[:2], ("S", *SOUTH), *SHOPS[2:]], 5),
        ([*SHOPS[:2], ("N", *NORTH), *SHOPS[2:], ("S", *SOUTH), ("both", *EVERY_SHOP)], 4),
        ([("both", *EVERY_SHOP), ("N", *NORTH), *SHOPS[:2], ("S", *SOUTH), *SHOPS[2:]], 6),
        ([*SHOPS[:2], ("N", *NORTH), SHOPS[2], ("S", 2, 31)], 4),
        ([*SHOPS, ("odd", 15, 151), ("even", 23, 196)], 6),
        ([SHOPS[0], ("*", 15, 151), *SHOPS[1:3], ("*", 23, 196), SHOPS[3]], 3),
        ([*SHOPS[:2], ("North total", *NORTH), *SHOPS[2:]], 4),
        ([("All visitors", 37, 331), *SHOPS], 2),
        ([("Overall", 90, 1000), *SHOPS], 2),
        ([("both", 38, 397), *SHOPS, ("e", "", 50)], 2),
        ([("both", 41, 397), *SHOPS, ("e", "", 50)], 2),
        ([("both", *EVERY_SHOP), *SHOPS, ("e", "", 50)], 2),
    ],
)
def test_subtotals_and_inexact_totals_are_refused(read, rows, row):
    with pytest.raises(UserError, match=f"row {row} looks like .*total"):
        read(as_counts(rows), trials="n")


def test_a_total_is_found_in_a_long_file(read):
    half = "3,10\n" * 500_000  # the two halves do not fit in one batch
    with pytest.raises(UserError, match="row 500002 looks like the total"):
        read(f"y,n\n{half}3000000,10000000\n{half}", trials="n")


@pytest.mark.parametrize("failures", [3, 120_000])
def test_a_total_of_single_trials_is_refused(read, failures):
    with pytest.raises(UserError, match="row 2 looks like a total"):
        read("who,won\nTotal,1\nAda,1\n" + "Bo,0\n" * failures)


@pytest.mark.parametrize(
    "rows",
    [
        [("a", 5, 20), ("b", 5, 20)],
        [("a", 5, 20), ("b", 5, 20), ("c", 0, 0)],
        [("a", 5, 20)] * 4,
        [("a", 2, 20), ("b", 2, 20), ("c", 4, 40), ("d", 3, 19)],
        [("Total knee", 40, 500), ("Partial knee", 9, 100), ("Hip", 3, 50)],
        [("Total", 3, 10), ("Total", 4, 12)],
    ],
)
def test_honest_counts_are_no_totals(read, rows):
    _, z, n = zip(*rows)
    assert read(as_counts(rows), trials="n")["groups"] == [[None, sum(z), sum(n)]]


def test_a_category_of_single_trials_may_be_called_total(read):
    found = read("resection,well\ntotal,1\npartial,0\ntotal,0\n", by="resection")
    assert found["groups"] == [["partial", 0, 1], ["total", 1, 2]]


def test_many_similar_groups_are_no_totals(read):
    """Some rows here equal the sum of their neighbours, as in any long list of small counts."""
    rng, coincidences = np.random.default_rng(1), 0
    for _ in range(40):
        n = rng.choice([10, 19, 20, 20, 40], 70)
        z = rng.binomial(n, 0.1)
        coincidences += np.sum((z[:-2] + z[1:-1] == z[2:]) & (n[:-2] + n[1:-1] == n[2:]))
        found = read(as_counts(zip(range(70), z, n)), trials="n")
        assert found["groups"] == [[None, z.sum(), n.sum()]]
    assert coincidences > 5


def test_stating_the_trials_keeps_a_row_that_only_looks_like_a_total(read):
    honest = as_counts([("a", 1, 10), ("b", 2, 10), ("c", 3, 20)])
    with pytest.raises(UserError, match=r"data\.total_trials=40"):
        read(honest, trials="n")
    assert read(honest, trials="n", total_trials=40)["groups"] == [[None, 6, 40]]
    with pytest.raises(UserError, match="is 40, but the rows hold 80"):
        read(honest + "every,6,40\n", trials="n", total_trials=40)


@pytest.mark.parametrize("mark", [" ", "\xa0", "\u202f", "\u2009", "'", "’", ",", "."])
def test_grouped_thousands(read, mark):
    text = "y;n\n1_045;2_000\n17;3_400_500\n".replace("_", mark)
    assert read(text, trials="n")["groups"] == [[None, 1062, 3_402_500]]


@pytest.mark.parametrize(
    ("text", "options", "trials"),
    [
        ("y;n\n1;2 000\n", {}, 2000),
        ("y;n\n1;2.000,00\n", {}, 2000),
        ("y;n\n1;2,000\n1;12,34,567\n", {}, 1_236_567),
        ("y;n\n1,0;2.000\n", {}, 2000),
        ("y;n\n0.000;2.000\n", {}, 2),
        ("y;n;rate\n1;2.000;0,05\n", {"outcome": "y"}, 2000),
        ("y;n\n" + "1;2,000\n" * 3000 + "1;1,000,000\n", {}, 7_000_000),
        ("y;n\n1;2,000\n", {"thousands": "comma"}, 2000),
        ("y;n\n1;2,000\n", {"thousands": "point"}, 2),
    ],
    ids=lambda value: str(value)[:24],
)
def test_what_settles_thousands(read, text, options, trials):
    assert read(text, trials="n", **options)["groups"][0][2] == trials


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y;n\n1;2,000\n3;987\n", "row 2: '2,000' may be .* data.thousands=comma for thousands"),
        ("y;n;version\n1;2.000;1.2\n", "row 2: '2.000' may be"),
        ("y;n\n1;2.000\n1.0;1.000.000\n", "row 2: '2.000' may be"),
        ("y;n\n1.0;2.500\n", "row 2: '2.500' is fractional"),
        ("y;n\n1;20 00\n", "row 2: '20 00' is not a count"),
        ("y;n\n1;1,23,4\n", "is not a count"),
        ("y;n\n1;1,000.5\n", "is fractional"),
        ("y;n\n1;-1 000\n", "is negative"),
        ("y;n\n1;1e999\n", "is over"),
    ],
)
def test_unsettled_or_misplaced_marks_are_refused(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text, outcome="y", trials="n")


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("outcome", ["won", None])
def test_row_names_as_r_writes_them(read, separator, outcome):
    rows = "".join(f'"{i + 3}"|{row[0]}|"{row[2]}"\n' for i, row in enumerate(CLEAN.split()[1:]))
    text = ('"won"|"arm"\n' + rows).replace("|", separator)
    assert read(text, outcome=outcome, by="arm")["groups"] == GROUPS
    single = '"won"\n"1"|1\n"2"|0\n"3"|NA\n'.replace("|", separator)
    found = read(single, outcome=outcome)
    assert (found["groups"], found["missing"]) == ([[None, 1, 2]], 1)


@pytest.mark.parametrize(
    "text",
    ["y,n\n1,4,9\n2,5,8\n", ",y,n\nabe,4,9\nbo,5,8\n", "Litters\n\ny\tn\n1\t4\t9\n2\t5\t8\n"],
)
def test_unquoted_row_names(read, text):
    assert read(text, outcome="y", trials="n")["groups"] == [[None, 9, 17]]


@pytest.mark.parametrize(
    "text",
    [
        "y,n\n5,1,200\n7,1,300\n",
        "day,y,n\n1,5,1,200\n2,7,1,300\n",
        "arm;y;n\nA;1;2;9\nB;3;4;9\n",
        'arm;y;n\n"A";1;2;9\n"A";3;4;9\n',
    ],
)
def test_other_extra_cells_are_not_row_names(read, text):
    with pytest.raises(UserError, match="row 2 has one cell more"):
        read(text, outcome="y", trials="n")


@pytest.mark.parametrize(
    ("encoding", "start"),
    [
        ("cp1252", ""),
        ("utf-16", ""),
        ("utf-16-le", "\ufeff"),
        ("UTF8", "\ufeff"),
        ("utf-8-sig", ""),
    ],
)
def test_a_named_encoding(read, encoding, start):
    text = start + "gagné\tville\r\n" + "1\tSète\r\n0\tBâle\r\n" * 1500
    found = read(text.encode(encoding), outcome="gagné", by="ville", encoding=encoding)
    assert found["groups"] == [["Bâle", 0, 1500], ["Sète", 1500, 1500]]
    assert found["encoding"] == encoding


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (b"won,city\n1,S\xe8te\n", None),
        (b"won,city\n" + b"1,Pau\n" * 9000 + b"1,S\xe8te\n", None),
        (b"won,city\n" + b"1,Pau\n" * 9000 + b"1,\x81\n", "cp1252"),
        (CLEAN.encode("utf-16"), None),
        (CLEAN, "utf-16"),
        (CLEAN, "klingon"),
        (CLEAN, "hex"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_encoding_names_the_key(read, content, encoding):
    with pytest.raises(UserError, match=r"data\.encoding"):
        read(content, encoding=encoding)


def test_row_names_beside_outcomes_that_are_words(read):
    text = '"game"\n"Ada";"loss"\n"Bo";"win"\n"Cy";"loss"\n'
    assert read(text, success="win")["groups"] == [[None, 1, 3]]


def test_a_header_may_start_with_a_hash(read):
    text = "# of Sales,# of Calls\n2,30\n5,41\n"
    assert read(text, outcome="# of Sales", trials="# of Calls")["groups"] == [[None, 7, 71]]


@pytest.mark.parametrize(
    "note", ["x" * 200_000, "7" * 200_000 + "x", "so; then\n" * 25_000], ids=len
)
def test_a_long_cell(read, note):
    limit = csv.field_size_limit()
    assert read(f'won,note\n1,"{note}"\n0,\n', outcome="won")["groups"] == [[None, 1, 2]]
    assert csv.field_size_limit() == limit


def test_a_line_of_spaces_is_no_missing_outcome(read):
    assert read("y\n1\n  \n0\n")["missing"] == 0


@pytest.mark.parametrize("error", ["#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!"])
@pytest.mark.parametrize("column", range(3))
def test_error_cells_are_refused(read, read_workbook, error, column):
    rows = [["arm", "y", "n"], ["A", 1, 4], ["B", 2, 5]]
    rows[2][column] = error
    options = {"outcome": "y", "trials": "n", "by": "arm"}
    with pytest.raises(UserError, match=r"row 3: .* is a spreadsheet's error") as in_workbook:
        read_workbook({"data": rows}, **options)
    with pytest.raises(UserError) as in_text:
        read(as_counts(rows[1:]).replace("label", "arm"), **options)
    assert str(in_workbook.value) == str(in_text.value)


def test_error_cells_among_single_trials(read_workbook):
    with pytest.raises(UserError, match="row 3: '#REF!'"):
        read_workbook({"data": [["won"], [1], ["#REF!"], [0]]})
    rows = [["won", "rate"], [1, "#DIV/0!"], ["#N/A", None], [0, 0.5]]
    found = read_workbook({"data": rows}, outcome="won")
    assert (found["groups"], found["missing"]) == ([[None, 1, 2]], 1)


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
@pytest.mark.parametrize("outcome", ["won", None])
def test_hidden_sheets_and_notes_are_passed_over(read_workbook, state, outcome):
    sheets = {"old": [["won"], [0]], "about": [["Spring trial"]], "new": [["won"], [1], [1], [0]]}
    assert read_workbook(sheets, {"old": state}, outcome=outcome)["groups"] == [[None, 2, 3]]
    with pytest.raises(UserError, match="'old', 'new' could all be meant"):
        read_workbook(sheets, outcome=outcome)


IDS = [uuid.UUID(int=2**127 + i) for i in (0, 1, 0)]
RAW = [identifier.bytes for identifier in IDS]


@pytest.mark.parametrize(
    "unused",
    [
        pa.array(RAW, pa.uuid()),
        pa.array(RAW, pa.binary(16)),
        pa.array(RAW, pa.large_binary()),
        pa.array(RAW).dictionary_encode(),
        pa.array([[1], [], None]),
        pa.array([5, 6, 7], pa.duration("s")),
    ],
    ids=lambda column: str(column.type),
)
def test_parquet_columns_that_are_not_used(read_parquet, unused):
    assert read_parquet({"extra": unused, "won": [1, 0, 1]})["groups"] == [[None, 2, 3]]


def test_parquet_columns_that_are_named(read_parquet):
    found = read_parquet({"id": pa.array(RAW, pa.uuid()), "won": [1, 0, 1]}, by="id")
    assert found["groups"] == [[str(IDS[0]), 2, 2], [str(IDS[1]), 0, 1]]
    found = read_parquet({"y": [Decimal("3.000")], "n": [Decimal("12.000")]}, trials="n")
    assert found["groups"] == [[None, 3, 12]]
    with pytest.raises(UserError, match="column 'id' holds binary"):
        read_parquet({"id": RAW, "won": [1, 0, 1]}, by="id")


def test_a_study_keeps_counts_and_notices_an_edit(lab):
    Path("trial.csv").write_text(CLEAN)
    cell = "data.file=trial.csv data.by=arm replicates=2"
    study = lab.study(cell)
    assert study.runs[["group", "z", "n"]].drop_duplicates().to_numpy().tolist() == GROUPS
    assert "3 of 5 trials were successes in 2 groups" in " ".join(study.manifest["printout"])
    joint = lab.study(f"{cell} problem=coins", out="joint").runs
    separate = study.runs.groupby("group")["true_log_evidence"].first()
    assert joint["true_log_evidence"].tolist() == pytest.approx([separate.sum()] * 6)
    assert set(lab.study(f"{cell} problem=hierarchical", out="mint").runs["dim"]) == {4}
    [factor] = set(
        lab.study(f"{cell} problem=coins", out="mint").bayes_factors["true_log_bayes_factor"].abs()
    )
    mint = load_study("mint").runs.groupby("problem")["true_log_evidence"].first()
    assert factor == pytest.approx(abs(mint["coins"] - mint["hierarchical"]), rel=1e-5)
    Path("trial.csv").write_text(CLEAN + "1,B\n")
    with pytest.raises(UserError, match=r"trial\.csv has changed"):
        lab.study(cell)
