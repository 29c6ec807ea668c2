"""Workbooks, Stata files, and the types that a file declares."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from parambudget.system.errors import InputError
from tests.data.own.tables import actions, fruit, identity, planks

CODES = np.resize(np.arange(100, 2600, 100), 300)


def save_workbook(sheets, **place):
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame([["Weighed in March"], ["by the\nnight shift"]]).to_excel(
            book, sheet_name="Notes", header=False, index=False
        )
        for name, table in sheets.items():
            if place:
                pd.DataFrame([["A title"]]).to_excel(
                    book, sheet_name=name, header=False, index=False
                )
            table.to_excel(book, sheet_name=name, index=False, **place)


@pytest.mark.parametrize("place", [{}, {"startrow": 2}, {"startrow": 3, "startcol": 2}])
def test_a_workbook_gives_what_its_csv_gives(read, place):
    table = fruit().assign(day=pd.date_range("2020-01-01", periods=60), ripe=[True, False] * 30)
    save_workbook({"March": table}, **place)
    assert identity(read(path="t.xlsx", target="kind", time="day")) == identity(
        read(table, time="day")
    )


def test_a_cell_of_a_workbook_is_named_by_its_row(read):
    table = planks().astype(object)
    table.loc[1, "width"] = "<0.5"
    with pd.ExcelWriter("t.xlsx") as book:
        table.to_excel(book, startrow=3, index=False)
    with pytest.raises(InputError, match=r"t\.xlsx, row 6, column `width`"):
        read(path="t.xlsx", target="kind")


def test_one_of_several_tables_must_be_named(read):
    save_workbook({"March": planks(), "2024": planks(seed=1)})
    with pytest.raises(InputError, match="sheets “March”, “2024”\\. Name one with `sheet`"):
        read(path="t.xlsx", target="kind")
    with pytest.raises(InputError, match="has no sheet `May`"):
        read(path="t.xlsx", target="kind", sheet="May")
    assert identity(read(path="t.xlsx", target="kind", sheet="2024")) == identity(
        read(planks(seed=1))
    )


@pytest.mark.parametrize("name", ["t.xlsx", "t.xls", "t.ods", "t.dta"])
@pytest.mark.parametrize("share", [0, 0.01, 0.6])
def test_a_file_that_is_cut_short_gets_a_message(read, name, share):
    save_workbook({"March": planks()})
    planks().to_stata("t.dta")
    whole = Path("t.dta" if name == "t.dta" else "t.xlsx").read_bytes()
    with pytest.raises(InputError, match=f"{name} cannot be read as"):
        read(whole[: int(share * len(whole))], path=name, target="kind")


def test_a_stata_file_gives_what_its_csv_gives(read):
    table = fruit().rename(columns={"größe": "size"}).assign(day=pd.date_range("2020", periods=60))
    table.astype({"kind": "category"}).to_stata("t.dta", convert_dates={"day": "td"}, version=118)
    assert identity(read(path="t.dta", target="kind", time="day")) == identity(
        read(table, time="day")
    )


@pytest.mark.parametrize(
    ("labels", "settings", "words"),
    [
        ({0: "Left", 3: "Right"}, {}, "only some values have labels (“Left”, “Right”)"),
        (dict(enumerate("abcd")), {"numeric": "side"}, ""),
        (dict(enumerate("abbc")), {}, "stand for several numbers"),
    ],
)
def test_stata_labels_that_make_no_categories_leave_the_numbers(read, labels, settings, words):
    table = planks().assign(side=np.arange(300) % 4)
    table.to_stata("t.dta", write_index=False, value_labels={"side": labels})
    reading = read(path="t.dta", target="kind", **settings)
    assert (identity(reading), words in actions(reading)) == (identity(read(table)), True)


def as_arff(table, path):
    kinds = {name: "{" + ",".join(map(str, table[name].unique())) + "}" for name in table}
    kinds |= dict.fromkeys(table.select_dtypes("number"), "numeric")
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
    Path(path).write_text(f"@relation r\n{header}@data\n{table.to_csv(header=False, index=False)}")


@pytest.mark.parametrize(
    ("path", "save", "spell"),
    [
        ("t.arff", as_arff, int),
        ("t.parquet", pd.DataFrame.to_parquet, int),
        ("t.parquet", pd.DataFrame.to_parquet, str),
        ("t.dta", pd.DataFrame.to_stata, str),
    ],
)
def test_declared_categories_beat_a_guess_and_the_study_beats_both(read, path, save, spell):
    table = planks().assign(kind=CODES, zone=np.arange(300) % 7)
    expected = identity(read(table, categorical=["kind", "zone"]))
    save(table.assign(**{n: pd.Categorical(table[n].map(spell)) for n in ("kind", "zone")}), path)
    assert identity(read(path=path, target="kind")) == expected
    if path == "t.dta":  # which numbers its categories anew
        return
    assert identity(read(path=path, target="kind", numeric=["kind", "zone"])) == identity(read())


@pytest.mark.parametrize(("values", "outputs"), [(5, 1), (2, 2)])
def test_a_target_that_arff_declares_numeric_is_a_number_unless_it_is_yes_or_no(
    read, values, outputs
):
    as_arff(planks().assign(kind=np.arange(300) % values), "t.arff")
    assert read(path="t.arff", target="kind").data.description.outputs == outputs


@pytest.mark.parametrize(
    "lines",
    [["cm,cm,cm,kg,"], ["[m],(°C),-,1/s,text"], ["Length,Width,Depth,Mass,Wood", "m,m,m,%,"]],
)
def test_units_under_the_header_are_left_out_and_named(read, lines):
    table = planks().assign(wood=np.resize(["oak", "ash"], 300))
    header, *rows = table.to_csv(index=False).splitlines()
    reading = read("\n".join([header, *lines, *rows]))
    assert identity(reading) == identity(read(table))
    assert "(line" in reading.account.left_out[0]


@pytest.mark.parametrize("line", ["n.d.,9.5,8,7,oak", "n.d.,n.d.,,7,", "abc,,,,oak"])
def test_a_first_row_with_values_is_no_row_of_units(read, line):
    table = planks().assign(wood=np.resize(["oak", "ash"], 300))
    header, *rows = table.to_csv(index=False).splitlines()
    assert "units" not in str(read("\n".join([header, line, *rows]), missing=["n.d."]).account)
