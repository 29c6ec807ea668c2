"""What the report says about a user's data: how it was read, its classes and its repeated rows."""

from dataclasses import dataclass

from parambudget.data.account import Account, LoadedData
from parambudget.data.own.copies import row_keys
from parambudget.data.prepared import data_for
from parambudget.data.source import DataSource
from parambudget.records.datasets import ClassCount
from parambudget.tasks import task_of


@dataclass(frozen=True)
class Profile:
    account: Account
    classes: list[ClassCount]
    # Test examples with the inputs of a training example, and those with its target too.
    repeated_inputs: int
    repeated_rows: int
    rarer_class: ClassCount | None = None  # if there are two


def profile_of(source: DataSource, loaded: LoadedData) -> Profile:
    if source.context:  # Its reader has seen to the passages that the parts would share.
        return Profile(loaded.account, [], 0, 0)
    data = data_for(source, loaded)
    rows = set(row_keys(data.train.inputs, data.train.labels))
    tested = list(row_keys(data.test.inputs, data.test.labels))
    inputs = {digest for digest, _ in rows}
    classes, rarer = task_of(source).count_classes(data), data.description.rarer_class
    return Profile(
        loaded.account,
        classes,
        repeated_inputs=sum(digest in inputs for digest, _ in tested),
        repeated_rows=sum(row in rows for row in tested),
        rarer_class=None if rarer is None else classes[rarer],
    )
