"""Whether the replays repeated their runs exactly: a sentence, and a caution if some did not."""

import pandas as pd

from parambudget.inside.sections import TEMPLATES
from parambudget.records.cautions import Caution
from parambudget.report.cautions.writer import CautionWriter
from parambudget.report.inputs import DatasetInputs
from parambudget.report.markup import element
from parambudget.report.pieces import Piece

_caution = CautionWriter("replays.txt", TEMPLATES)


def replay_sentence(inputs: DatasetInputs) -> str:
    return TEMPLATES.text("replays.txt:outcome", **_counts(inputs))


def inexact_replays(inputs: DatasetInputs) -> list[Caution]:
    if "gradients" not in inputs.study.inside or (rows := _inexact_rows(inputs)).empty:
        return []
    return [_caution("inexact_replay", rows["architecture"], **_counts(inputs))]


def _inexact_rows(inputs: DatasetInputs) -> pd.DataFrame:
    gradients = inputs.table("gradients")
    return gradients[~gradients["exact_replay"].astype(bool)]


def _counts(inputs: DatasetInputs) -> dict[str, int]:
    return {
        "replays": inputs.table("gradients")["run"].nunique(),
        "inexact": _inexact_rows(inputs)["run"].nunique(),
    }


PIECES: list[Piece[DatasetInputs]] = [
    Piece("replays", lambda inputs: element("p", replay_sentence(inputs)))
]
