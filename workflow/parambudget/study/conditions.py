"""The combinations of training settings that a study varies."""

from dataclasses import dataclass
from itertools import product

from parambudget.study.model import Study, Vary


@dataclass(frozen=True)
class Condition:
    settings: dict[str, str | int | float]
    study: Study  # with these settings, and nothing left to vary

    @property
    def name(self) -> str:
        """Empty for the one condition of a study that varies nothing."""
        return ", ".join(f"{setting}={value}" for setting, value in self.settings.items())


def conditions(study: Study) -> list[Condition]:
    def condition(settings: dict[str, str | int | float]) -> Condition:
        training = study.training.model_copy(update=settings)
        return Condition(settings, study.model_copy(update={"training": training, "vary": Vary()}))

    varied = study.vary.varied()
    return [condition(dict(zip(varied, v, strict=True))) for v in product(*varied.values())]
