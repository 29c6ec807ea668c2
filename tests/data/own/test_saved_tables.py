"""A table as people save it gives what the clean one gives, or a message with the remedy."""

import gzip
import re

import pandas as pd
import pytest

from parambudget.system.errors import InputError
from tests.data.own.tables import arrays, columns, fruit, identity

CLEAN = fruit().to_csv(index=False)
GERMAN = fruit().to_csv(index=False, sep=";", decimal=",")
HEADER, *LINES = CLEAN.splitlines()


def with_weights(form, **options):
    return fruit().assign(weight=lambda t: t["weight"].map(form)).to_csv(index=False, **options)


SAVED = {
    "tabs": fruit().to_csv(index=False, sep="\t"),
    "semicolons and decimal commas": GERMAN,
    "quoted decimal commas": fruit().to_csv(index=False, decimal=","),
    "everything quoted": fruit().to_csv(index=False, quoting=1),
    "a byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "Excel's Unicode text": fruit().to_csv(index=False, sep="\t").encode("utf-16"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "a title": f"Fruit, by kind\nExported 2026\n\n{CLEAN}",
    "a padded title": f"Fruit by kind;;;\n;;;\n{GERMAN}",
    "Excel's separator line": f"sep=;\n{GERMAN}",
    "empty rows": "\n".join([HEADER, "", *LINES[:9], ",,,", "  ", *LINES[9:], ",,,", ""]),
    "the header again": "\n".join([HEADER, *LINES[:9], HEADER, *LINES[9:]]),
    "a remark at the end": f"{CLEAN}Source: the orchard\n",
    "a row of totals": f"{CLEAN}Total,3.5,,\n",
    "a delimiter that ends each line": CLEAN.replace("\n", ",\n"),
    "spaces after delimiters": GERMAN.replace(";", "; "),
    "a saved index": fruit().to_csv(),
    "an index saved twice": fruit().reset_index(names="Unnamed: 0").to_csv(),
    "R's row names": fruit().to_csv(index_label=False),
    "an id": fruit().assign(SampleID=[n * n % 97 for n in range(60)]).to_csv(index=False),
    "free text": fruit()
    .assign(note=[f'{n} said "hi",\nok' for n in range(60)])
    .to_csv(index=False),
    "a constant": fruit().assign(site="north", year=2026).to_csv(index=False),
    "thousands": with_weights("{:,.2f}".format),
    "a unit": with_weights("{:.2f} kg".format),
    "a currency": with_weights("${:,.2f}".format),
    "exponents": with_weights("{:.6E}".format),
    "missing targets": "\n".join([HEADER, "1,2,yellow,", *LINES, "1,2,yellow,NA"]),
    **{
        f"missing as {spelling}": fruit().to_csv(index=False, na_rep=spelling)
        for spelling in ("NA", "n/a", "NaN", "NULL", "None", "?", "-", "#N/A", " ")
    },
}


@pytest.mark.parametrize("way", SAVED)
def test_it_gives_the_clean_tables_arrays_and_identity(read, way):
    clean, saved = read(CLEAN), read(SAVED[way])
    assert arrays(saved) == arrays(clean)
    assert identity(saved) == identity(clean)


def test_without_a_header_columns_are_numbered(read):
    assert arrays(read("\n".join(LINES), target="column_4")) == arrays(read(CLEAN))


def test_parquet_gives_what_csv_gives(read):
    table = fruit().astype({"colour": "category"})
    table.set_axis(pd.Index([n * n for n in range(60)], name="row")).to_parquet("fruit.parquet")
    assert arrays(read(path="fruit.parquet")) == arrays(read(CLEAN))


def test_the_folders_of_partitioned_parquet_are_a_column(read):
    fruit().to_parquet("fruit.parquet", partition_cols=["kind"])
    assert arrays(read(path="fruit.parquet")) == arrays(read(CLEAN))


@pytest.mark.parametrize("form", ["%d %b %Y", "%B %d, %Y", "%d-%b-%y"])
def test_dates_with_the_names_of_months_are_no_categories(read, form):
    days = pd.date_range("2026-01-01", periods=6).repeat(10).strftime(form)
    assert arrays(read(fruit().assign(day=days))) == arrays(read(CLEAN))


@pytest.mark.parametrize(("cell", "rows"), [("pear", 61), ("Source: the orchard", 60)])
def test_a_cell_alone_is_a_row_if_its_column_has_that_value(read, cell, rows):
    text = fruit()[["kind", "weight", "colour"]].to_csv(index=False)
    data = read(f"{text}{cell},,\n").data.description
    assert data.train_examples + data.test_examples == rows


def test_whatever_is_left_out_is_named_with_its_reason(read):
    table = fruit().assign(site="north")
    table.loc[[2, 5], "kind"] = None
    assert read(f"Fruit\n{table.to_csv()}").account.all_left_out() == [
        "1 row of my data.csv (line 1): above the table.",
        "2 rows of my data.csv (lines 5, 8): the target is missing (empty).",
        "The column “column_1”: a saved index.",
        "The column “site”: constant in the training part.",
    ]


def changed(column, row, text):
    table = fruit().astype(object)
    table.loc[row, column] = text
    return table


@pytest.mark.parametrize(
    ("content", "message", "remedy"),
    [
        (
            changed("weight", 3, "12x"),
            "line 5, column `weight`: “12x” is no number",
            {"missing": "12x"},
        ),
        (
            changed("weight", 3, "inf"),
            "line 5, column `weight`: “inf” is beyond",
            {"missing": "inf"},
        ),
        (changed("kind", 3, "None"), "“None” may be a class or a missing", {"not_missing": "None"}),
        (
            pd.DataFrame({"x": [f"{n},{n}25" for n in range(1, 10)], "kind": [*"abababbab"]}),
            "“1,125” may have decimals or thousands",
            {"decimal": ","},
        ),
        ("\n".join(LINES), "line 1 looks like data, not a header", {"target": "column_4"}),
        (
            CLEAN.replace("kind", "kinds"),
            "no column `kind`. Line 1 names kinds",
            {"target": "kinds"},
        ),
        (
            pd.DataFrame({"x": [n % 7 for n in range(300)], "kind": [n % 30 for n in range(300)]}),
            "may number classes or count something",
            {"task": "regression"},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_is_ambiguous_is_refused_with_the_setting_that_decides(read, content, message, remedy):
    with pytest.raises(InputError, match=re.escape(message)) as raised:
        read(content)
    assert "my data.csv" in str(raised.value)
    assert next(iter(remedy)) in str(raised.value)
    assert read(content, **remedy).data.description.train_examples


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "fewer than two rows"),
        (HEADER, "fewer than two rows"),
        (b"\x89PNG\0\0", "is not text"),
        (f"{CLEAN}1,2,red, dark,pear\n", "line 62: it has 5 cells"),
        (f'{CLEAN}1,2,"red,pear\n', "line 62: a quotation mark is not closed"),
        (fruit().assign(kind="pear"), "one value only"),
        (fruit()[["kind"]].assign(site="north"), "no column to learn from"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_broken_table_is_named(read, content, message):
    with pytest.raises(InputError, match=message) as raised:
        read(content)
    assert "my data.csv" in str(raised.value)


def test_numbers_become_categories_only_on_request(read):
    table = fruit().assign(grade=[1, 2, 3] * 20)
    assert columns(read(table))["grade"].kind == "number"
    assert columns(read(table, categorical="grade"))["grade"].categories == ("1", "2", "3")
