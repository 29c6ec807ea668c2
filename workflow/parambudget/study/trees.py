"""The settings of `family: boosted_trees`, under LightGBM's names."""

from collections.abc import Iterable
from dataclasses import dataclass

from parambudget.records.specs import Argument


@dataclass(frozen=True)
class TreeSetting:
    default: float
    least: float
    most: float
    searched: tuple[float, ...] = ()  # by default


# The searched values span the ranges of TabArena (Erickson et al., 2025).
TREE_SETTINGS = {
    "learning_rate": TreeSetting(0.05, 1e-4, 1, (0.005, 0.01, 0.02, 0.05, 0.1)),
    "num_leaves": TreeSetting(31, 2, 10_000, (2, 5, 13, 32, 80, 200)),
    "min_data_in_leaf": TreeSetting(20, 1, 1_000_000, (1, 2, 5, 12, 28, 64)),
    "feature_fraction": TreeSetting(1.0, 0.01, 1, (0.4, 0.6, 0.8, 1.0)),
    "bagging_fraction": TreeSetting(1.0, 0.01, 1),
    "lambda_l2": TreeSetting(1.0, 0, 1e6),  # A rare class can make unpenalised leaves explode.
}


def mistake_in(name: str, values: Iterable[Argument]) -> str:
    """What is wrong with these values of a setting. LightGBM would pass over a misspelt name."""
    if not (setting := TREE_SETTINGS.get(name)):
        return (
            f"unknown setting; boosted_trees takes {', '.join(TREE_SETTINGS)}. For others, write "
            "`family: lightgbm:LGBMClassifier` or `lightgbm:LGBMRegressor`"
        )
    is_whole = isinstance(setting.default, int)
    for value in values:
        is_number = type(value) is int or (type(value) is float and not is_whole)
        if not (
            is_number and isinstance(value, int | float) and setting.least <= value <= setting.most
        ):
            kind = "a whole number" if is_whole else "a number"
            return f"has {value!r}; write {kind} from {setting.least:,g} to {setting.most:,.0f}"
    return ""
