"""Tables that would give a wrong result, beside look-alikes that must run untouched."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.neighbors import NearestNeighbors

from parambudget.system.errors import InputError
from tests.data.own.tables import actions, cautions, columns, identity, planks

RANDOM = np.random.default_rng


def is_untouched(reading):
    return not (actions(reading) or cautions(reading))


@pytest.mark.parametrize("seed", range(5))
def test_a_clean_table_is_untouched(read, seed):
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
    assert is_untouched(
        read(table.sort_values(["kind", "town", "age", "income", "mood"][seed % 5]))
    )


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes"])
def test_scikit_learns_tables_are_untouched(read, name):
    table = getattr(datasets, f"load_{name}")(as_frame=True).frame
    assert is_untouched(read(table, target="target"))


@pytest.mark.parametrize(
    ("values", "code", "count"),
    [
        *(
            (planks()["width"] + 10, *each)
            for each in [(-999, 40), (9999, 2), (999.9, 9), (-1, 30), (-200, 9), (0, 12)]
        ),
        (planks()["width"], -200, 270),
        (planks()["width"], 65535, 20),
        (planks()["width"], -999.25, 20),
        (18 + np.arange(300) % 63, 99, 20),
        (1 + np.arange(300) % 5, 9, 20),
        (1 + np.arange(300) % 5, -8, 20),
    ],
)
def test_a_code_in_an_input_is_a_gap_unless_the_study_says_otherwise(read, values, code, count):
    table, is_coded = planks().assign(children=np.arange(300) % 4), np.arange(300) < count
    with_gaps = read(table.assign(x=np.where(is_coded, np.nan, values)))
    reading = read(table.assign(x=np.where(is_coded, code, values)))
    assert identity(reading) == identity(with_gaps)
    assert f"`not_missing: [{code}]`" in actions(reading)
    assert columns(read(not_missing=[str(code)]))["x"].missing == 0


@pytest.mark.parametrize(
    "values", [[36, 60, 96], [4.99, 9.99, 19.99, 99.99], [0, 0, 0, 250, 252, 253]]
)
def test_loan_terms_prices_and_many_zeros_are_no_codes(read, values):
    assert is_untouched(read(planks().assign(x=np.resize(values, 300))))


@pytest.mark.parametrize("codes", [[98, 99], [88, 99], [-9, -8]])
def test_codes_are_found_in_a_surveys_answers_and_in_an_array(read, codes):
    table = planks().assign(answer=np.resize([1, 2, 3, 4, 5, *codes], 300))
    np.savez("a.npz", x=table[["length", "answer"]], y=table["width"])
    assert columns(read(table))["answer"].missing == table["answer"].isin(codes).sum() == 85
    assert columns(read(path="a.npz"))["column_2"].missing == 85


@pytest.mark.parametrize(
    ("values", "value", "count"),
    [(planks()["kind"], -999, 25), (planks()["kind"], 8125.5, 1), (np.arange(300) % 2, -99, 30)],
)
def test_a_code_or_a_wild_value_in_the_target_stops_the_study(read, values, value, count):
    table = planks().assign(kind=np.where(np.arange(300) < count, value, values))
    with pytest.raises(InputError, match=f"line 2: the target “kind” is {value} in {count} of"):
        read(table)
    kept = read(not_missing=[str(value)]).data.description
    assert kept.train_examples + kept.test_examples == 300
    assert identity(read(missing=[str(value)])) == identity(read(table[count:]))


def test_a_few_targets_that_make_most_of_the_variance_draw_a_caution(read):
    table = planks()
    table.loc[17, "kind"] = 90
    assert "90 in “kind” at my data.csv, line 19" in cautions(read(table))["heavy_target"].text


def test_a_wild_input_is_named_only_under_the_scaling_that_does_not_bound_it(read):
    table = planks()
    table.loc[3, "width"] = 1234.5
    assert is_untouched(read(table))
    text = cautions(read(scaling="standard"))["wild_values"].text
    assert "1,234.5 in “width” at my data.csv, line 5" in text


def with_counts():
    a, b = RANDOM(5).integers(0, 8, (2, 300))
    return planks().assign(a=a, b=b, wood=RANDOM(3).choice(["oak", "ash", "fir"], 300))


@pytest.mark.parametrize(
    ("target", "names"),
    [
        (lambda t: t.length + t.depth, ["length", "depth"]),
        (lambda t: (1.19 * t.length - 0.3 * t.width + 7).round(2), ["length", "width"]),
        (lambda t: t.length * t.width, ["length", "width"]),
        (lambda t: np.exp(-t.depth / 9), ["depth"]),
        (lambda t: (t.length + t.depth).mask(t.index < 9, 15.5), ["length", "depth"]),
        (lambda t: t.a + t.b, ["a", "b"]),
        (lambda t: t.a * t.width, ["width", "a"]),
        (lambda t: np.where(t.width > 11, "wide", "narrow"), ["width"]),
        (lambda t: pd.cut(t.width, [0, 9, 11, 99], labels=list("cab")), ["width"]),
        (lambda t: t.wood.map({"oak": 1, "ash": 1, "fir": 0}), ["wood"]),
    ],
)
def test_columns_that_give_the_target_away_stop_the_study_until_it_lists_them(read, target, names):
    with pytest.raises(InputError) as stop:
        read(with_counts().assign(kind=target))
    assert f"`ignore: {names}`".replace("'", '"') in str(stop.value)
    assert is_untouched(read(ignore=names))
    key = "categorical" if names == ["wood"] else "numeric"
    assert f"`dataset.{key}`" in str(stop.value)
    assert "as meant" in actions(read(**{key: names}))


def test_a_part_of_a_sum_still_stops_it_but_a_factor_does_not(read):
    with pytest.raises(InputError, match=r'`ignore: \["b"\]`'):
        read(with_counts().assign(kind=lambda t: t.a + t.b), ignore="a")
    assert is_untouched(read(planks().assign(kind=lambda t: t.length * t.width), ignore="width"))


def test_a_leak_is_found_despite_gaps_a_rare_class_or_an_array(read):
    table = with_counts()
    gaps = {name: table[name].mask(table.index % 14 == n) for n, name in enumerate("ab")}
    with pytest.raises(InputError, match="sum of “a”, “b”"):
        read(table.assign(kind=table.a + table.b / 3, **gaps))
    with pytest.raises(InputError, match="“a” alone gives"):
        read(table.assign(kind=table.index < 12, a=(table.index < 12) * 1))
    np.savez("a.npz", x=table[["length", "a", "b"]], y=table.length + table.b)
    with pytest.raises(InputError, match="sum of “column_1”, “column_3”"):
        read(path="a.npz")
    assert "as meant" in actions(read(path="a.npz", numeric=["column_1", "column_3"]))


def test_a_target_that_is_merely_easy_or_mostly_zero_is_untouched(read):
    table, noise = planks(), RANDOM(4).normal(0, 0.15, 300)
    for target in (table.length + table.depth + noise, table.kind.where(table.index % 15 < 1, 0)):
        assert is_untouched(read(table.assign(kind=target)))


@pytest.mark.parametrize("dtype", [int, bool])
@pytest.mark.parametrize("share", [0.05, 0.25, 0.7])
def test_a_target_among_indicator_columns_stops_the_study(read, dtype, share):
    flaws = RANDOM(0).choice(
        ["kind", "dent", "crack", "stain"], 300, p=[share, *[(1 - share) / 3] * 3]
    )
    woods = pd.get_dummies(with_counts()["wood"], dtype=dtype)
    table = planks().drop(columns="kind").join([pd.get_dummies(flaws, dtype=dtype), woods])
    with pytest.raises(InputError, match=r"beside “crack”, “dent”, “stain”\."):
        read(table)
    with pytest.raises(InputError, match=r'`ignore: \["crack", "stain"\]`'):
        read(ignore="dent")
    assert is_untouched(read(ignore=["crack", "dent", "stain"]))


@pytest.mark.parametrize(("inputs", "real", "digits"), [(2, 25, 15), (3, 150, 15), (8, 60, 4)])
def test_a_class_that_smote_has_filled_up_stops_the_study(read, inputs, real, digits):
    random = RANDOM(0)
    common, rare = (random.normal(10, 2, (rows, inputs)).round(4) for rows in (300, real))
    first = random.integers(0, real, 300 - real)
    nearest = NearestNeighbors().fit(rare).kneighbors()[1][first, random.integers(0, 5, len(first))]
    made = rare[first] + random.random((len(first), 1)) * (rare[nearest] - rare[first])
    table = pd.DataFrame([*common, *rare, *made]).add_prefix("x").round(digits)
    table["kind"] = ["sound"] * 300 + ["flawed"] * 300
    with pytest.raises(InputError, match=r"“flawed” seem to be made up.*`class_weights"):
        read(table.sample(frac=1, random_state=0))
    assert is_untouched(read(independent_rows=True))
    if digits > 4:
        with pytest.raises(InputError, match="made up"):
            read(table.astype({"x0": int}))
    assert is_untouched(read(table[: 300 + real]))


def test_values_on_a_grid_are_not_taken_for_smote(read):
    table = pd.DataFrame(RANDOM(0).integers(0, 14, (400, 3)) / 2).add_prefix("x")
    assert is_untouched(read(table.assign(kind=np.resize(["a", "b"], 400))))


def test_categories_that_only_the_test_file_has_are_named(read):
    planks(80, 1).assign(wood="pine").to_csv("test.csv", index=False)
    table = planks().assign(wood=np.resize(["oak", "ash"], 300))
    assert "“pine”" in cautions(read(table, test="test.csv"))["unknown_categories"].text
