"""Rows that belong together are kept together, and rows that only seem to are left alone."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor

from parambudget.data.prepared import data_for
from parambudget.data.reading import source_of
from parambudget.data.source import Validation
from parambudget.study.own_data import OwnData
from tests.data.own.tables import actions, cautions, columns, identity, planks

RANDOM = np.random.default_rng
DAYS = pd.date_range("2019-01-01", periods=600)


def visits(people=30, each=15):
    random = RANDOM(1)
    table = planks(people).assign(kind=random.normal(70, 12, people), who=range(101, 101 + people))
    table = table.loc[table.index.repeat(each)].reset_index(drop=True)
    table[["depth", "kind"]] += random.normal(0, 0.5, (len(table), 2))
    return table.round(2)


def walks(rows=600, seed=0):
    steps = RANDOM(seed).normal(0, 2, (rows, 4))
    return pd.DataFrame(steps.cumsum(0).round(2), columns=planks().columns)


def source(reading, **settings):
    return source_of(reading, OwnData(path="my data.csv", **settings))


def memorised(reading):
    """The best R² of the nearest neighbour, over test and validation parts of three splits."""
    scores = []
    for split in map(source(reading).of_split, range(3)):
        data = data_for(split.with_validation(Validation(0.3, 0), False, False), reading)
        model = KNeighborsRegressor(1).fit(data.train.inputs, data.train.labels)
        scores += (model.score(p.inputs, p.labels) for p in (data.test, data.validation))
    return max(scores)


@pytest.mark.parametrize(
    "table",
    [
        visits(100, 5),
        pd.concat([planks(100).assign(kind=RANDOM(9).normal(size=100))] * 5),
        walks(),
        walks().assign(day=DAYS).sample(frac=1, random_state=0),
    ],
    ids=["subjects", "copies", "series", "dates"],
)
def test_what_cannot_be_predicted_is_not_scored_as_if_it_could(read, table):
    assert memorised(read(table)) < 0.2 < 0.6 < memorised(read(table, independent_rows=True))


@pytest.mark.parametrize("name", ["patient", "subject#", "PatientID", "who"])
@pytest.mark.parametrize("classes", [False, True])
def test_subjects_are_split_as_if_the_study_named_them(read, name, classes):
    table = visits().sample(frac=1, random_state=0)
    table[name] = table.pop("who").map("P-{}".format if name == "who" else int)
    if classes:
        table["kind"] = np.where(table["kind"] > 70, "ill", "well")
    named = read(table, group=name, independent_rows=True)
    assert identity(read(group=name)) == identity(named)
    for reading in (read(), read(ignore=name)):
        assert (identity(reading), f"each {name} are kept" in actions(reading)) == (
            identity(named),
            True,
        )


def test_the_likeness_of_a_subjects_rows_is_the_intraclass_correlation_of_their_ranks(read):
    table = visits(40, 5).rename(columns={"who": "patient"})
    table["kind"] += RANDOM(2).normal(0, 12, 200)
    ranks = table["kind"].rank().groupby(table["patient"])
    between, within = 5 * ranks.mean().var(), ranks.var().mean()
    expected = (between - within) / (between + 4 * within)
    assert f"(correlation {expected:.2f})" in actions(read(table))


def test_speakers_who_all_say_the_same_words_are_found_by_their_voices(read):
    table = visits().rename(columns={"who": "speaker"}).assign(kind=np.resize(list("abc"), 450))
    assert "similar inputs" in actions(read(table))


@pytest.mark.parametrize(("people", "each"), [(20, 600), (30_000, 2)])
def test_subjects_are_found_in_a_table_that_is_only_sampled(read, people, each):
    table = visits(people, each).rename(columns={"who": "patient"})
    assert source(read(table)).groups == people


def test_subjects_their_sessions_and_their_copies_are_joined(read):
    table = visits().rename(columns={"who": "patient_id"}).assign(session_id=np.arange(450) // 5)
    assert source(read(table)).groups == source(read(group="session_id")).groups == 30
    registered_twice = table[:45].assign(patient_id=lambda t: t.patient_id + 500)
    assert source(read(pd.concat([table, registered_twice]), group="patient_id")).groups == 30


def test_a_given_test_part_stands_and_only_runs_that_validate_get_new_ids(read):
    table = visits().rename(columns={"who": "patient_id"})
    table[360:].to_csv("test.csv", index=False)
    found, plain = (read(table[:360], test="test.csv", independent_rows=b) for b in (False, True))
    assert (cautions(found), identity(found)) == ({}, identity(plain))
    validated = (source(r).with_validation(Validation(0.2, 0), True, True) for r in (found, plain))
    assert len({each.identity for each in validated}) == 2
    text = cautions(read(table[:370], test="test.csv"))["overlapping_parts"].text
    assert "each patient_id, which affects 15 test rows" in text


def test_copies_are_told_from_rows_that_coincide(read):
    ratings = pd.DataFrame(RANDOM(0).integers(1, 6, (400, 1)) + RANDOM(1).integers(0, 2, (400, 6)))
    ratings = ratings.add_prefix("x").assign(kind=RANDOM(2).integers(0, 2, 400))
    assert ratings.duplicated().mean() > 0.2
    assert not actions(read(ratings))
    assert "repeat an earlier one" in actions(read(pd.concat([ratings] * 2)))
    assert not actions(read(pd.concat([planks(), planks()[:3]])))
    assert source(read(pd.concat([planks(), planks()[:30]]))).groups == 300


def test_copies_of_images_are_kept_together(read):
    images = RANDOM(0).integers(0, 256, (40, 15, 15))
    np.savez("a.npz", x=np.tile(images, (3, 1, 1)), y=np.arange(120) % 2)
    data = read(path="a.npz").data
    assert {*map(bytes, data.train.inputs)}.isdisjoint(map(bytes, data.test.inputs))


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%d.%m.%Y",
        "%d%b%Y",
        "%Y%m%d",
        "%m/%d/%Y %I:%M:%S %p",
        "%d/%m/%y %H:%M",
    ],
)
def test_a_series_with_dates_is_split_as_if_the_study_named_them(read, form):
    table = walks().assign(date=DAYS.strftime(form))[::-1]
    table.loc[[5, 500], "date"] = None
    assert identity(reading := read(table)) == identity(read(time="date"))
    assert "along “date”" in actions(reading)
    assert identity(read(table.rename(columns={"date": "sold"}), ignore="sold")) == identity(
        reading
    )


@pytest.mark.parametrize("order", [["shop", "day"], ["day", "shop"], "depth"])
def test_the_series_of_several_shops_are_split_in_time(read, order):
    shops = (walks(100, n).assign(shop="abc"[n], day=DAYS[:100]) for n in range(3))
    assert identity(read(pd.concat(shops).sort_values(order))) == identity(read(time="day"))


@pytest.mark.parametrize("way", [1, -1])
def test_a_calendar_in_numbers_makes_a_series_even_of_noisy_inputs(read, way):
    table = planks(600).assign(kind=walks()["kind"])
    for dates in ({"year": DAYS.year, "month": DAYS.month}, {"key": DAYS.strftime("%Y%m%d")}):
        assert sorted(read(table.assign(**dates)[::way]).test_rule.times) == [*range(480, 600)]
    cars = planks(600).assign(year=np.arange(600) // 30, kind=lambda t: t.kind + t.year)
    assert not actions(read(cars))


def test_a_row_for_each_country_and_year_is_split_by_the_year(read):
    lands = (
        walks(40, n).assign(land=f"{c}land", year=range(1980, 2020)) for n, c in enumerate("abcdef")
    )
    assert identity(read(pd.concat(lands))) == identity(read(time="year"))


def test_an_id_that_ends_in_a_visits_number_names_its_subject(read):
    table = visits().assign(
        MouseID=lambda t: t.pop("who").astype(str) + "_" + (t.index % 15).astype(str)
    )
    assert source(read(table)).groups == 30


@pytest.mark.parametrize(("name", "count"), [("state", 30), ("name", 12), ("category_id", 12)])
def test_a_category_that_tells_much_is_no_subject(read, name, count):
    table = visits(count)
    table[name] = table.pop("who").map(lambda n: f"{chr(n % 26 + 65)}{chr(n // 26 + 97)}land")
    assert not actions(read(table))


def test_states_that_last_make_a_series_and_so_does_an_array(read):
    states = walks().assign(kind=np.arange(600) // 40 % 2)
    np.savez("a.npz", x=walks().iloc[:, :3], y=walks()["kind"])
    for reading in (read(states), read(path="a.npz")):
        assert reading.test_rule.times.tolist() == [*range(480, 600)]


def test_dates_that_the_target_does_not_follow_split_nothing(read):
    for days in (DAYS[:300], RANDOM(0).choice(DAYS[:30], 300)):
        reading = read(planks().assign(day=days).sort_values("kind"))
        assert (actions(reading), columns(reading)["day"].kind) == ("", "left out")


def test_a_few_months_stay_an_input_unless_they_make_a_series(read):
    months = pd.period_range("2001-01", periods=30, freq="M").repeat(10)
    assert columns(read(planks().assign(month=months)))["month"].kind == "categories"
    assert "along “month”" in actions(read(walks(300).assign(month=months)))


def sorted_tables():
    size, noise = RANDOM(0).normal(size=(600, 1)), RANDOM(1).normal(0, 0.15, (600, 4))
    alike = pd.DataFrame(size + noise, columns=planks().columns)
    yield "target", alike.sort_values("kind")
    yield "input", alike.sort_values("length")
    yield "class", alike.assign(kind=alike["kind"] > 0).sort_values(["kind", "width"])
    batches = RANDOM(2).normal(0, 2, (6, 4)).repeat(100, axis=0)
    yield "batch", pd.DataFrame(batches + noise, columns=alike.columns)
    x, y = np.indices((25, 40)).reshape(2, -1) / 9
    yield "grid", pd.DataFrame({"x": x, "y": y, "kind": np.sin(x) * np.cos(y)})
    yield "place", walks().rename(columns={"length": "lat", "width": "lon"}).assign(depth=size)


@pytest.mark.parametrize("table", [pytest.param(t, id=by) for by, t in sorted_tables()])
def test_a_table_that_is_merely_sorted_is_split_at_random(read, table):
    assert identity(read(table)) == identity(read(independent_rows=True))
