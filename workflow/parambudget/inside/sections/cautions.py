"""The caution on replays that did not repeat their runs."""

from collections.abc import Iterator

from parambudget.records.cautions import Caution
from parambudget.report.inputs import DatasetInputs
from parambudget.report.wording import counted, distinct


def inexact_replays(inputs: DatasetInputs) -> Iterator[Caution]:
    if "gradients" not in inputs.study.inside:
        return
    gradients = inputs.table("gradients")
    if len(rows := gradients[~gradients["exact_replay"].astype(bool)]):
        yield Caution(
            "inexact_replay",
            ", ".join(distinct(rows["architecture"])),
            f"{rows['run'].nunique():,} of {counted(gradients['run'].nunique(), 'replay')} ended "
            "at other weights than the stored run, as happens on a GPU, another processor or other "
            "libraries. So their gradients are not those of the very runs in Table 1. For those, "
            "train and replay with `device: cpu` on one machine.",
        )
