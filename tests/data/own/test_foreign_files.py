"""Tables as competitions, Weka, R and other countries save them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import arff

from parambudget.records.datasets import Grid
from parambudget.system.errors import InputError
from tests.data.own.tables import actions, arrays, cautions, columns, fruit, identity, planks

PIXELS = np.pad(np.random.default_rng(0).integers(0, 256, (40, 2, 4)), [(0, 0), (1, 1), (1, 1)])
LABELS = np.arange(40) % 2


@pytest.mark.parametrize("first", ["501", "1", "Town 1"])
def test_decimal_commas_between_commas_are_refused(read, first):
    start, _, number = first.rpartition(" ")
    rows = (f"{start}{int(number) + n},{n % 7},{n * 37 % 100:02}" for n in range(60))
    with pytest.raises(InputError, match="“0,00” on line 2 is one number"):
        read("\n".join(["size,kind", *rows]), task="regression")


def test_a_header_that_lacks_its_last_name_is_refused_until_the_study_says_otherwise(read):
    text = planks().assign(length=np.arange(300)[::-1] + 0.5).to_csv(index=False, sep="\t")
    with pytest.raises(InputError, match=r"list column_1 under `dataset\.ignore`"):
        read(text.replace("depth\t", ""))
    assert read(ignore="column_1").data.description.inputs == 2


@pytest.mark.parametrize(("delimiter", "name"), [(",", '"{}"'), ("\t", "{}"), ("\t", "gene{}")])
def test_row_names_as_r_writes_them_are_left_out(read, delimiter, name):
    rows = (delimiter.join([name.format(n + 1), f"{n % 7}", f"{n % 2}"]) for n in range(60))
    assert read("\n".join([f"size{delimiter}kind", *rows])).data.description.inputs == 1


@pytest.mark.parametrize(
    ("form", "every"), [("QX {}", 4), ("C{}", 50), ("R/7 {}", 2), ("{}-B2", 9)]
)
def test_codes_that_are_mostly_digits_are_left_out_as_ids(read, form, every):
    codes = [(form if n % every == 0 else "{}").format(1000 + 37 * n) for n in range(300)]
    reading = read(planks().assign(booking=codes))
    assert columns(reading)["booking"].note.startswith("an id")
    assert arrays(reading) == arrays(read(planks()))


@pytest.mark.parametrize("slips", [["12O"], ["5k", "7k", "9k", "11k"], ["<5", "<7", "<9"]])
def test_a_measurement_with_slips_or_units_is_still_refused(read, slips):
    cells = [*slips, *range(1000, 1000 + 37 * (300 - len(slips)), 37)]
    with pytest.raises(InputError, match="line 2, column `price`"):
        read(planks().assign(price=cells))


@pytest.mark.parametrize("respell", ["{}.".format, str.upper])
def test_a_test_files_labels_are_matched_with_those_of_training(read, respell):
    train, test = fruit()[::2], fruit()[1::2]
    test.to_csv("test.csv", index=False)
    clean = read(train, test="test.csv")
    test.assign(**{n: test[n].map(respell) for n in ("kind", "colour")}).to_csv("test.csv")
    reading = read(train, test="test.csv")
    assert identity(reading) == identity(clean)
    assert f"“{respell('pear')}” as “pear”" in actions(reading)


@pytest.mark.parametrize(
    "save",
    [
        lambda table: table.drop(columns="kind").to_csv("test", index=False),
        lambda table: table.drop(columns="kind").to_parquet("test"),
        lambda table: table.assign(kind="?").to_csv("test", index=False),
        lambda table: table.assign(kind=None).to_csv("test", index=False),
    ],
)
def test_a_test_file_without_labels_is_refused_with_the_remedy(read, save):
    save(planks(80))
    with pytest.raises(InputError, match=r"has no labels.* Leave `test` out"):
        read(planks(), test="test")


def test_a_placeholder_for_the_labels_is_refused(read):
    planks(80).assign(kind=0).to_csv("test.csv", index=False)
    with pytest.raises(InputError, match="All 80 test examples"):
        read(planks(), test="test.csv")


@pytest.mark.parametrize("mark", "\u200b\u200e\u2060\u00ad\ufeff\u200d")
def test_an_invisible_mark_changes_nothing(read, mark):
    text = fruit().to_csv(index=False)
    marked = text.replace("kind", f"ki{mark}nd").replace("apple", f"apple{mark}", 3)
    if mark != "\u200d":
        marked = marked.replace("\n1", f"\n{mark}1")
    assert identity(read(marked)) == identity(read(text))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_each_usual_encoding_is_found_and_named(read, encoding):
    text = fruit().to_csv(index=False)
    reading = read(text.encode(encoding))
    assert f": {encoding.removesuffix('-sig')}" in reading.account.files[0]
    assert (reading.account.columns, cautions(reading)) == (read(text).account.columns, {})


def test_another_script_is_named_until_its_encoding_is_set(read):
    content = fruit().assign(colour=["зелёный", "синий"] * 30).to_csv(index=False)
    content = content.replace("größe", "size").encode("cp1251")
    assert "read as cp1252" in actions(read(content))
    reading = read(content, encoding="cp1251")
    assert (columns(reading)["colour"].categories, actions(reading)) == (("зелёный", "синий"), "")


def test_an_arff_file_gives_what_scipy_reads_from_it(read):
    table = planks().assign(wood=np.resize(["'red, dark pine'", "oak", "?"], 300))
    table["depth"] = table["depth"].astype(object).mask(table.index % 9 == 0, "?")
    numbers = "".join(f"@ATTRIBUTE {name} NUMERIC\n" for name in table.columns[:4])
    rows = "".join(",".join(map(str, row)) + "\n" for row in table.to_numpy())
    header = f"% planks\n@RELATION p\n{numbers}@ATTRIBUTE wood {{'red, dark pine',oak}}\n@DATA\n"
    reading = read(header + rows, path="p.arff", target="kind")
    expected = pd.DataFrame(arff.loadarff("p.arff")[0]).assign(
        wood=lambda t: t.wood.str.decode("ascii")
    )
    assert identity(reading) == identity(read(expected))


def test_arff_may_be_sparse_and_have_strings_and_keels_header(read):
    header = (
        "@relation r\n@attribute 'my size' real [0, 9]\n@attribute doors{2, 5more}\n"
        "@attribute note string\n@attribute kind {no, yes}\n@inputs a\n@outputs kind\n@data\n"
    )
    sparse = """{0 3.5, 2 'it\\'s', 3 yes}\n% a remark\n{1 5more, 2 "a, b"}\n1, 2, x, no\n""" * 9
    table = "my size,doors,note,kind\n" + '3.5,2,it\'s,yes\n0,5more,"a, b",no\n1,2,x,no\n' * 9
    reading = read(header + sparse, path="r.dat", target="kind")
    assert reading.account.columns == read(table, categorical="doors").account.columns
    with pytest.raises(InputError, match=r"r\.dat, line 9: it has 2 values, and the header"):
        read(f"{header}1, 2\n", path="r.dat", target="kind")
    with pytest.raises(InputError, match=r"r\.dat has no row below @data"):
        read(header, path="r.dat", target="kind")
    with pytest.raises(InputError, match=r"r\.dat has no @attribute"):
        read("@relation r\n@data\n1, 2\n", path="r.dat", target="kind")


def pixel_table():
    return pd.DataFrame(PIXELS.reshape(40, -1)).add_prefix("pixel").assign(kind=LABELS)


def test_a_table_of_pixels_gives_what_its_images_give(read):
    np.savez("images.npz", x=PIXELS, y=LABELS)
    np.savez("flat.npz", x=PIXELS.reshape(40, -1), y=LABELS)
    images = read(path="images.npz")
    with_ids = pixel_table().assign(id=range(40)).to_csv()
    for reading in (read(with_ids, shape=[4, 6]), read(path="flat.npz", shape=[4, 6])):
        assert (identity(reading), reading.grid) == (identity(images), Grid(1, (4, 6)))
    assert read(pixel_table(), shape=24).grid == Grid(1, (24,))
    assert read(pixel_table(), shape=[12, 2], axes=["length", "channels"]).grid == Grid(
        2, (12,), True
    )


def test_pixels_are_bounded_without_their_shape_and_refused_with_a_wrong_one(read):
    assert np.abs(read(pixel_table()).data.test.inputs).max() < 3
    with pytest.raises(InputError, match=r"it takes 25 columns, and my data\.csv has 24"):
        read(pixel_table(), shape=[5, 5])
    Path("my data.csv").write_text(pixel_table().to_csv(index=False).replace("\n0,", "\n,", 1))
    with pytest.raises(InputError, match=r"line 2, column `pixel0`: .* is missing"):
        read(shape=[4, 6])


def test_arff_may_have_remarks_after_a_row_and_spaces_between_its_values(read):
    header = "@relation r\n@attribute x real\n@attribute kind {p, '5 %'}\n@data\n"
    reading = read(header + "1, p % checked\n2 '5 %'\n3\t,p\n" * 9, path="r.arff", target="kind")
    assert identity(reading) == identity(read("x,kind\n" + "1,p\n2,5 %\n3,p\n" * 9))


def test_codes_that_repeat_are_left_out_too(read):
    codes = [f"{'C' * (n % 9 == 0)}{536365 + n}" for n in sorted([*range(60)] * 5)]
    assert arrays(read(planks().assign(invoice=codes))) == arrays(read(planks()))
