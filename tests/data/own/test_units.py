"""Numbers with units keep their values, or are refused."""

import numpy as np
import pytest

from parambudget.system.errors import InputError
from tests.data.own.tables import ROWS, arrays, fruit


def with_doses(*forms):
    return fruit().assign(dose=[forms[n % len(forms)].format(n % 8 + 1) for n in range(ROWS)])


@pytest.mark.parametrize("forms", [["{} kg"], ["{}%"], ["${}"], ["${}", "{}"]])
def test_one_unit_changes_no_value(read, forms):
    assert arrays(read(with_doses(*forms))) == arrays(read(with_doses("{}")))


@pytest.mark.parametrize(
    "forms",
    [["{}k", "{}", "{}k"], ["{}%", "0.{}", "{}%"], ["{} kg", "{} g", "{} kg"], ["USD {}"], ["<{}"]],
)
def test_quantities_that_cannot_be_read_are_never_taken_for_categories(read, forms):
    with pytest.raises(InputError, match=r"line \d+, column `dose`: .* is no number"):
        read(with_doses(*forms))


def test_a_missing_value_is_no_number_without_its_unit(read):
    tables = [with_doses(form) for form in ("{} kg", "{}")]
    for table in tables:
        table.loc[np.arange(ROWS) % 9 == 0, "dose"] = "-999"
    first, second = (arrays(read(table, missing=["-999"])) for table in tables)
    assert first == second


@pytest.mark.parametrize(("form", "found"), [("{} g", "in g"), ("{}", "without a unit")])
def test_a_test_file_in_another_unit_is_refused(read, form, found):
    with_doses(form).to_csv("test.csv", index=False)
    with pytest.raises(InputError, match=rf"`dose` is in kg in my data.csv, and {found} in test"):
        read(with_doses("{} kg"), test="test.csv")
