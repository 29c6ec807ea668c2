"""A cell: one dataset under one condition and on one split."""

from dataclasses import dataclass

from parambudget.data.source import DataSource, Validation
from parambudget.study.conditions import Condition


@dataclass(frozen=True)
class Cell:
    """All architectures and baselines of a cell are scored on the same test examples."""

    condition: Condition
    split: int
    data: DataSource  # with its whole training part
    validation: Validation  # for the runs that need one

    def validated(self, for_trials: bool = False, stops_early: bool = True) -> DataSource:
        """The data with a validation part.

        A run that stops early takes that part from its own subset, so that it has no more examples
        than any other. Other trials have it taken from the whole, to be scored more precisely.
        """
        return self.data.with_validation(self.validation, for_trials, stops_early)
