"""The combinations of settings that a study varies."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

from parambudget.study.architectures import Budgeted
from parambudget.study.datasets import ReasoningTask
from parambudget.study.model import Study, Vary

DATA_SETTINGS = ("subset", "random_labels", "difficulty")


@dataclass(frozen=True)
class Condition:
    settings: dict[str, str | int | float]
    study: Study  # with these settings, and nothing left to vary

    @property
    def name(self) -> str:
        """Its settings, such as "init=pytorch". Empty in a study that varies nothing."""
        return self._spelled(self.settings)

    @property
    def data_name(self) -> str:
        """The part of the name that tells its data from that of other conditions."""
        return self._spelled(filter(DATA_SETTINGS.__contains__, self.settings))

    def _spelled(self, settings: Iterable[str]) -> str:
        return ", ".join(f"{setting}={self.settings[setting]}".lower() for setting in settings)


def conditions(study: Study) -> list[Condition]:
    def condition(settings: dict[str, str | int | float]) -> Condition:
        of_training, dataset = dict(settings), study.dataset
        budget = {"budget": of_training.pop("budget")} if "budget" in settings else {}
        if "difficulty" in settings and isinstance(dataset, ReasoningTask):
            dataset = dataset.model_copy(update={"difficulty": of_training.pop("difficulty")})
        changes = {
            "count": of_training.pop("count", study.count),
            "dataset": dataset,
            "training": study.training.model_copy(update=of_training),
            "architectures": {
                name: each.model_copy(update=budget) if isinstance(each, Budgeted) else each
                for name, each in study.architectures.items()
            },
            "vary": Vary(),
        }
        return Condition(settings, study.model_copy(update=changes))

    varied = study.vary.varied()
    return [condition(dict(zip(varied, v, strict=True))) for v in product(*varied.values())]
