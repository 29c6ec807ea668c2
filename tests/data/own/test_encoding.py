"""Targets, splits and what is fitted, against pandas and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, RobustScaler, StandardScaler

from parambudget.data.profile import profile_of
from parambudget.data.reading import source_of
from parambudget.learners.estimators import ESTIMATORS
from parambudget.records.specs import estimator_spec
from parambudget.study.own_data import OwnData
from parambudget.system import machine
from parambudget.system.errors import InputError
from parambudget.tasks import task_of
from tests.data.own.tables import ROWS, actions, arrays, cautions, columns, fruit, identity, planks


def profile(reading):
    return profile_of(source_of(reading, OwnData(path="my data.csv")), reading)


def baseline(name, data):
    task = task_of(data.description)
    spec = estimator_spec("", task.baselines[name], "none")
    outputs = ESTIMATORS[task.baselines[name]].fit(spec, data).outputs
    return task.scores_of(outputs, data.test.labels, data.description)


def rows_of(reading, part):
    """The table's rows in a part, known by their weights."""
    weight, weights = columns(reading)["weight"], fruit()["weight"].to_numpy()
    clipped = getattr(reading.data, part).inputs[:, 0]
    found = weight.fill + weight.spread * clipped / np.sqrt(1 - clipped**2 / 9)
    return np.abs(found[:, None] - weights).argmin(1).tolist()


@pytest.mark.parametrize(
    ("scaling", "scaler"),
    [
        ("standard", StandardScaler()),
        ("robust", FunctionTransformer(lambda z: z / np.sqrt(1 + (z / 3) ** 2))),
    ],
)
def test_inputs_are_those_of_a_pipeline_fitted_on_the_training_part(read, scaling, scaler):
    train, test = fruit()[::2], fruit()[1::2].assign(weight=9000.0, colour=["blue", "grün"] * 15)
    test[test.columns[::-1]].to_csv("test.csv", sep=";", index=False)
    data = read(train, test="test.csv", scaling=scaling).data
    steps = [RobustScaler()] * (scaling == "robust") + [SimpleImputer(strategy="median"), scaler]
    pipeline = make_column_transformer(
        (make_pipeline(*steps), ["weight", "größe"]),
        (MissingIndicator(), ["größe"]),
        (OneHotEncoder(handle_unknown="ignore"), ["colour"]),
    ).fit(train)
    assert data.train.inputs == pytest.approx(pipeline.transform(train), abs=1e-5)
    assert data.test.inputs == pytest.approx(pipeline.transform(test), abs=1e-5)


def test_the_split_is_stratified_and_seeded(read):
    first = read(fruit())
    assert np.bincount(first.data.test.labels).tolist() == [6, 4, 2]
    assert sorted(rows_of(first, "train") + rows_of(first, "test")) == list(range(ROWS))
    assert arrays(read(fruit())) == arrays(first) != arrays(read(fruit(), split_seed=1))
    assert len(read(fruit(), test_share="50%").data.test.labels) == 30


def test_a_groups_rows_stay_together(read):
    reading = read(fruit().assign(tree=np.arange(ROWS) % 10), group="tree")
    train, test = ({row % 10 for row in rows_of(reading, part)} for part in ("train", "test"))
    assert (len(test), train & test) == (2, set())
    assert columns(reading)["tree"].kind == "left out"


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y %H:%M", "%b %d, %Y", "%Y%m%d", "%d%b%Y"]
)
def test_a_split_by_time_tests_on_the_latest(read, form):
    days = pd.date_range("2025-12-10", periods=ROWS)[::-1]
    assert rows_of(read(fruit().assign(day=days.strftime(form)), time="day"), "test") == [
        *range(12)
    ]


@pytest.mark.parametrize(
    ("step", "form"),
    [
        *(("M", form) for form in ("%m.%Y", "%m/%Y", "%Y-%m", "%Y.%m", "%b %Y", "%Ym%m")),
        *(("Q", form) for form in ("%YQ%q", "%Yq%q", "%Y-Q%q", "Q%q %Y")),
    ],
)
@pytest.mark.parametrize("as_numbers", [False, True])
def test_months_and_quarters_are_put_in_their_order(read, step, form, as_numbers):
    periods = pd.period_range("1998-03", periods=ROWS, freq=step)[::-1].strftime(form)
    if as_numbers and "." in form:  # as a spreadsheet saves 01.2000, without its zeros
        periods = periods.astype(float)
    reading = read(fruit().assign(day=periods), time="day")
    assert [*reading.test_rule.times, *reading.rule.times] == [*range(ROWS)][::-1]


def test_days_and_months_that_could_be_swapped_need_a_format(read):
    table = fruit().assign(day=[f"{1 + n % 5}/{1 + n // 12}/2026" for n in range(ROWS)])
    with pytest.raises(InputError, match=r"day or the month first\. Set `time_format`"):
        read(table, time="day")
    assert rows_of(read(table, time="day", time_format="%d/%m/%Y"), "test") == [*range(48, 60)]


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        ([1, 2, 3], (1, 2, 3)),
        ([-1.0, 1.0], (-1, 1)),
        (["TRUE", "False", "true"], ("false", "true")),
        (["b", "a ", "a"], ("a", "b")),
        ([0.5, 1, 2], ()),
        (range(100, 160), ()),
    ],
)
def test_the_task_and_the_outputs_follow_the_target(read, values, classes):
    description = read(fruit().assign(kind=np.resize(values, ROWS))).data.description
    assert (description.classes, description.outputs) == (classes, len(classes) or 1)


def test_a_regressions_target_is_scaled_by_the_training_part(read):
    reading = read(fruit().assign(kind=np.arange(ROWS) * 1000.5))
    train, test = (1000.5 * np.array(rows_of(reading, part)) for part in ("train", "test"))
    scaling = reading.data.description.target
    assert (scaling.mean, scaling.sd) == pytest.approx((train.mean(), train.std()))
    assert scaling.mean + scaling.sd * reading.data.test.labels == pytest.approx(test, abs=0.01)
    assert baseline("trivial", reading.data)["rmse"] == pytest.approx(
        np.sqrt(np.mean((test - train.mean()) ** 2))
    )
    x = reading.data.train.inputs.astype(float)
    centred = x - x.mean(0)
    weights = np.linalg.solve(centred.T @ centred + np.eye(x.shape[1]), centred.T @ train)
    errors = (reading.data.test.inputs - x.mean(0)) @ weights + train.mean() - test
    assert baseline("linear", reading.data)["rmse"] == pytest.approx(
        np.sqrt(np.mean(errors**2)), rel=1e-5
    )


def test_rare_classes_are_kept_and_counted(read):
    fruit()[:3].assign(kind=["fig", "fig", "pear"]).to_csv("test.csv")
    table = fruit()
    table.loc[0, "kind"] = "plum"
    counts = {c.label: (c.train, c.test) for c in profile(read(table)).classes}
    assert counts["plum"] == (1, 0)
    reading = read(table, test="test.csv")
    assert reading.data.description.outputs == 5
    assert [(c.train, c.test) for c in profile(reading).classes if c.label == "fig"] == [(0, 2)]


def test_a_rare_spelling_is_the_usual_one_and_two_common_ones_stay_apart(read):
    table = fruit()
    table.loc[:2, "kind"] = ["Apple", "apple.", "\uff41pple"]
    table.loc[table.index[table["colour"] == "yellow"][0], "colour"] = "YELLOW"
    assert identity(reading := read(table)) == identity(read(fruit()))
    assert "“YELLOW” as “yellow”" in actions(reading)
    genes = read(fruit().assign(colour=[*"aAb"] * 20, kind=[*"xxXX"] * 15))
    assert (columns(genes)["colour"].categories, genes.data.description.classes) == (
        (*"Aab",),
        (*"Xx",),
    )


def test_a_word_that_may_be_a_class_or_a_gap_is_refused_until_the_study_lists_it(read):
    def with_na(count, *others):
        return fruit().assign(kind=["NA"] * count + [*np.resize(others, ROWS - count)])

    for table in (with_na(2, "EU", "SA"), with_na(20, "Europe", "Asia")):
        with pytest.raises(InputError, match="line 2, column `kind`: “NA” may be a class"):
            read(table)
    assert len(read(not_missing="NA").data.description.classes) == 3
    assert len(read(missing="NA").data.description.classes) == 2
    assert "2 rows" in read(with_na(2, "yes", "no")).account.left_out[0]


def test_a_test_file_that_shares_no_class_is_refused(read):
    fruit().assign(kind=fruit()["kind"] + "s").to_csv("test.csv")
    with pytest.raises(InputError, match=r"“apples” in the test part and “apple” in the training"):
        read(fruit(), test="test.csv")


@pytest.mark.parametrize("form", ["{}.5-", "{}-", "<{}", "{}-99", "{}.5 or so"])
def test_measurements_among_much_text_are_never_taken_for_free_text(read, form):
    fraction = ".5" * (".5" in form)
    cells = [form.format(n) if n % 2 else f"{n}{fraction}" for n in range(ROWS)]
    with pytest.raises(InputError, match=r"line 3, column `dose`: .* is no number"):
        read(fruit().assign(dose=cells))


def test_rows_in_both_parts_are_counted_and_baselines_are_scored_on_the_test_part(read):
    pd.concat([fruit()[:3], fruit()[3:5].assign(kind="pear"), fruit()[50:]]).to_csv("test.csv")
    reading = read(fruit()[:50], test="test.csv")
    census, data = profile(reading), reading.data
    assert (
        census.repeated_inputs,
        census.repeated_rows,
        baseline("trivial", data)["accuracy"],
    ) == (5, 3, 0.2)
    fitted = LogisticRegression(max_iter=1000).fit(data.train.inputs, data.train.labels)
    assert baseline("linear", data)["accuracy"] == fitted.score(data.test.inputs, data.test.labels)


def test_data_that_memory_cannot_hold_is_refused(read, monkeypatch):
    monkeypatch.setattr(machine, "machine_bytes", lambda: 1000)
    with pytest.raises(InputError, match=r"my data\.csv makes 240 input values, which need"):
        read(fruit())


def test_a_test_file_that_is_not_later_is_named(read):
    table = fruit().assign(day=np.arange(ROWS) * 2)
    table[[n in (0, 40, 59) for n in range(ROWS)]].to_csv("test.csv", index=False)
    found = cautions(read(table.drop([0, 40, 59]), test="test.csv", time="day"))
    assert found["overlapping_parts"].text.startswith("By day, 2 test rows are earlier than")


def test_version_numbers_as_classes_keep_their_zeros(read):
    table = fruit().assign(kind=np.resize(["3.1", "3.10", "3.9"], ROWS))
    assert set(read(table, task="classification").data.description.classes) == {
        "3.1",
        "3.10",
        "3.9",
    }


def test_quantile_scaling_makes_a_heavy_tail_normal_and_no_outlier_of_a_common_value(read):
    random = np.random.default_rng(0)
    table = planks(3000).assign(length=random.standard_cauchy(3000), width=random.random(3000))
    table["depth"] = np.where(random.random(3000) < 0.9, 0, random.lognormal(0, 3, 3000))
    reading, plain = read(table, scaling="quantile"), read(table, scaling="standard")
    inputs, before = reading.data.train.inputs, plain.data.train.inputs
    ranks = stats.rankdata(before, axis=0)[:, :2]
    np.testing.assert_allclose(inputs[:, :2], stats.norm.ppf((ranks - 0.5) / 2400), atol=0.03)
    assert -0.5 < np.median(inputs[:, 2]) < 0
    assert (inputs[:, 2] > 2).tolist() == (before[:, 2] > before[:, 2].min()).tolist()
    assert np.abs(reading.data.test.inputs).max() <= np.abs(inputs).max()


def test_one_wild_value_neither_leaves_the_bounds_nor_squeezes_the_others(read):
    table = planks().assign(gain=np.where(np.arange(300) % 10, 0.0, np.arange(300)))
    clean = read(table, test_share=0.5).data.train.inputs
    table.loc[[10, 20, 30], "length"] = table.loc[[10, 20, 30], "gain"] = [3e7, 2e6, 1e9]
    data = read(table, test_share=0.5).data
    assert max(np.abs(part.inputs).max() for part in (data.train, data.test)) <= 3
    assert (data.train.inputs.std(axis=0) > 0.6 * clean.std(axis=0)).all()
    assert np.median(np.abs(data.train.inputs - clean), axis=0).max() < 0.05


@pytest.mark.parametrize("classes", ["ab", "abc"])
def test_trees_on_classes_are_penalised(read, classes):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=300), "kind": random.choice([*classes], 300)})
    data = read(table).data
    trees = HistGradientBoostingClassifier(l2_regularization=1).fit(
        data.train.inputs, data.train.labels
    )
    loss = log_loss(data.test.labels, trees.predict_proba(data.test.inputs))
    assert baseline("boosted_trees", data)["loss"] == pytest.approx(loss, 1e-5)
