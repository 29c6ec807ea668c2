"""Tables that are read rightly and mislead, beside look-alikes that must draw no caution."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from tests.data.own.tables import cautions, planks

RANDOM = np.random.default_rng


def visits(people=30, each=15):
    random = RANDOM(1)
    table = planks(people).assign(kind=random.normal(70, 12, people), who=range(101, 101 + people))
    table = table.loc[table.index.repeat(each)].reset_index(drop=True)
    table[["depth", "kind"]] += random.normal(0, 0.5, (len(table), 2))
    return table.round(2)


@pytest.mark.parametrize("seed", range(10))
def test_a_clean_table_draws_no_caution(read, seed):
    random, table = RANDOM(seed), planks(seed=seed)
    age, town = random.integers(18, 100, 300), random.integers(0, 20, 300)
    table = table.assign(
        age=age,
        decade=age // 10,
        town=[f"town {n}" for n in town],
        store_id=random.integers(0, 25, 300),
        income=random.lognormal(10, 1, 300).round(),
        gain=np.where(random.random(300) < 0.8, 0, random.integers(100, 9000, 300)),
        mood=random.integers(-1, 12, 300),
        kind=table["kind"] + age / 5 + 3 * random.normal(0, 2, 20)[town],
    )
    assert cautions(read(table)) == {}


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes"])
def test_scikit_learns_tables_draw_none(read, name):
    assert (
        cautions(read(getattr(datasets, f"load_{name}")(as_frame=True).frame, target="target"))
        == {}
    )


@pytest.mark.parametrize("name", ["patient", "subject#", "PatientID", "who"])
@pytest.mark.parametrize("form", ["{}", "P-{}"])
@pytest.mark.parametrize("classes", [False, True])
def test_repeated_subjects_are_named_until_they_are_a_group(read, name, form, classes):
    table = visits().sample(frac=1, random_state=0)
    table[name] = table.pop("who").map(form.format)
    if classes:
        table["kind"] = np.where(table["kind"] > 70, "ill", "well")
    for settings in ({}, {"ignore": name}):
        caution = cautions(read(table, **settings))["repeated_subjects"]
        assert (caution.about, f"`group: {name}`" in caution.text) == (name, True)
    assert cautions(read(table, group=name)) == {}


def test_the_likeness_of_a_subjects_rows_is_the_intraclass_correlation_of_their_ranks(read):
    table = visits(40, 5).rename(columns={"who": "patient"})
    table["kind"] += RANDOM(2).normal(0, 12, 200)
    ranks = table["kind"].rank().groupby(table["patient"])
    between, within = 5 * ranks.mean().var(), ranks.var().mean()
    expected = (between - within) / (between + 4 * within)
    assert f"correlation of {expected:.2f})" in cautions(read(table))["repeated_subjects"].text


def test_speakers_who_all_say_the_same_words_are_named_for_their_voices(read):
    table = visits().rename(columns={"who": "speaker"}).assign(kind=np.resize(list("abc"), 450))
    assert "similar inputs" in cautions(read(table))["repeated_subjects"].text


def test_subjects_that_a_test_file_keeps_apart_draw_no_caution(read):
    visits()[360:].to_csv("test.csv", index=False)
    assert "repeated_subjects" not in cautions(read(visits()[:360], test="test.csv"))


@pytest.mark.parametrize(
    ("code", "count"), [(-999, 40), (9999, 2), (999.9, 9), (-1, 30), (-200, 9), (0, 12)]
)
def test_a_code_for_a_missing_value_is_named_until_the_study_lists_it(read, code, count):
    table = planks() + 10
    table.loc[: count - 1, "width"] = code
    table.loc[100 : 99 + count, "kind"] = code
    (caution,) = cautions(read(table)).values()
    assert (caution.kind, caution.about) == ("coded_missing", "kind, width")
    assert f"({count} in “kind”, {count} in “width”)" in caution.text
    assert f"`missing: [{code}]`" in caution.text
    assert cautions(read(table, missing=[str(code)])) == {}


def test_the_remedy_spares_a_column_in_which_the_code_is_a_value(read):
    table = planks().assign(children=np.arange(300) % 4, width=lambda t: t.width + 10)
    table.loc[:9, "width"] = 0
    assert "empty those cells" in cautions(read(table))["coded_missing"].text


def test_codes_are_found_in_a_surveys_answers_among_classes_and_in_an_array(read):
    table = planks().assign(
        answer=np.resize([1, 2, 3, 4, 5, 98, 99], 300), kind=np.resize([0, 1, 1, -99], 300)
    )
    found = {caution.text.split()[2]: caution.about for caution in read(table).account.cautions}
    assert found == {"-99": "kind", "98": "answer", "99": "answer"}
    np.savez("a.npz", x=table[["length", "answer"]], y=table["width"])
    assert "save NaN" in cautions(read(path="a.npz"))["coded_missing"].text


@pytest.mark.parametrize(
    ("target", "names"),
    [
        (lambda t: t.length + t.depth, "length, depth"),
        (lambda t: (1.19 * t.length - 0.3 * t.width + 7).round(2), "length, width"),
        (lambda t: t.length * t.width, "length, width"),
        (lambda t: np.exp(-t.depth), "depth"),
        (lambda t: (t.length + t.depth).mask(t.index < 9, 5.5), "length, depth"),
        (lambda t: np.where(t.width > 11, "wide", "narrow"), "width"),
        (lambda t: pd.cut(t.width, [0, 9, 11, 99], labels=list("cab")), "width"),
        (lambda t: t.wood.map({"oak": 1, "ash": 1, "fir": 0}), "wood"),
    ],
)
def test_columns_that_give_the_target_away_are_named_until_one_is_ignored(read, target, names):
    table = planks().assign(wood=RANDOM(3).choice(["oak", "ash", "fir"], 300))
    table["kind"] = target(table)
    caution = cautions(read(table))["leaking_columns"]
    assert (caution.about, "`ignore`" in caution.text) == (names, True)
    assert "leaking_columns" not in cautions(read(table, ignore=names.split(", ")[0]))


def test_a_target_that_is_merely_easy_or_mostly_zero_draws_no_caution(read):
    table, noise = planks(), RANDOM(4).normal(0, 0.15, 300)
    for target in (table.length + table.depth + noise, table.kind.where(table.index < 20, 0)):
        assert "leaking_columns" not in cautions(read(table.assign(kind=target)))


@pytest.mark.parametrize(
    ("column", "value"), [("depth", 9831.3), ("depth", 70.5), ("kind", -812.5)]
)
def test_a_wild_test_row_is_named_with_its_line_and_column(read, column, value):
    test = planks(80, seed=1)
    test.loc[17, column] = value
    test.to_csv("test.csv", index=False)
    (caution,) = cautions(read(planks(), test="test.csv")).values()
    assert (caution.kind, caution.about) == ("wild_values", column)
    assert f"{value:,} in “{column}” at test.csv, line 19" in caution.text


def test_a_wild_training_row_is_named_too(read):
    table = planks()
    table.loc[3, "width"] = 1234.5
    planks(80, seed=1).to_csv("test.csv", index=False)
    text = cautions(read(table, test="test.csv"))["wild_values"].text
    rest = pd.concat([table["width"].drop(3), planks(80, seed=1)["width"]])
    assert f"line 5 ({(1234.5 - rest.mean()) / rest.std(ddof=0):,.0f} SDs, in the training" in text


def test_categories_that_only_the_test_file_has_are_named(read):
    planks(80, 1).assign(wood="pine").to_csv("test.csv", index=False)
    table = planks().assign(wood=np.resize(["oak", "ash"], 300))
    assert "“pine”" in cautions(read(table, test="test.csv"))["unknown_categories"].text


def test_subjects_are_found_in_a_table_that_is_only_sampled(read):
    assert cautions(read(visits(42, 1500)))["repeated_subjects"].about == "who"


def test_the_patient_is_named_before_their_sessions_even_if_those_are_the_group(read):
    table = visits().rename(columns={"who": "patient_id"}).assign(session_id=np.arange(450) // 5)
    for settings in ({}, {"group": "session_id"}):
        assert cautions(read(table, **settings))["repeated_subjects"].about == "patient_id"


@pytest.mark.parametrize(
    ("values", "code", "count"),
    [
        (np.arange(300) / 7, -200, 270),
        (np.arange(300) / 7, 65535, 20),
        (np.arange(300) / 7, -999.25, 20),
        (18 + np.arange(300) % 63, 99, 20),
        (1 + np.arange(300) % 5, 9, 20),
        (np.resize([36, 60], 300), 96, 0),
        (np.resize([4.99, 9.99, 19.99], 300), 99.99, 0),
    ],
)
def test_other_codes_are_told_from_loan_terms_and_prices(read, values, code, count):
    table = planks().assign(x=np.where(np.arange(300) < (count or 40), code, values))
    found = cautions(read(table)).get("coded_missing")
    assert f"({count} in “x”)" in found.text if count else not found


def test_a_leak_is_found_despite_gaps_zeros_few_values_or_a_rare_class(read):
    table = planks().assign(a=RANDOM(5).integers(0, 8, 300), b=RANDOM(6).integers(0, 8, 300))
    gaps = {name: table[name].mask(table.index % 14 == n) for n, name in enumerate("ab")}
    for changes, names in [
        ({"kind": table.a + table.b}, "a, b"),
        ({"kind": table.a + table.b / 3, **gaps}, "a, b"),
        ({"kind": table.a * table.width}, "width, a"),
        ({"kind": table.index < 12, "a": (table.index < 12) * 1}, "a"),
    ]:
        assert cautions(read(table.assign(**changes)))["leaking_columns"].about == names
