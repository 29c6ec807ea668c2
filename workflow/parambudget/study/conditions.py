"""The combinations of settings that a study varies."""

from dataclasses import dataclass
from itertools import product

from parambudget.study.architectures import Budgeted
from parambudget.study.model import Study, Vary


@dataclass(frozen=True)
class Condition:
    settings: dict[str, str | int | float]
    study: Study  # with these settings, and nothing left to vary

    @property
    def name(self) -> str:
        """Empty for the one condition of a study that varies nothing."""
        return ", ".join(f"{setting}={value}".lower() for setting, value in self.settings.items())


def conditions(study: Study) -> list[Condition]:
    def condition(settings: dict[str, str | int | float]) -> Condition:
        of_training = dict(settings)
        budget = {"budget": of_training.pop("budget")} if "budget" in settings else {}
        changes = {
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
