"""What people call the columns of a file of scores, and the rows that sum others up."""

import re

from parambudget.cli.scores.metric_names import nature_of, words_of

_USUAL_NAMES = {
    "architecture": "architecture arch model framework method algorithm algo estimator classifier "
    "regressor learner network system agent approach",
    "dataset": "dataset data task benchmark problem env environment game",
    "split": "split fold kfold cv resample",
    "seed": "seed randomstate",
    "condition": "condition",
    "repeat": "repeat repetition",
    "metric": "metric measure scoring",
    "value": "value result score estimate",
    "state": "state status runstatus",
    "epoch": "epoch epochs step steps iteration iter round checkpoint",
}
_TOLD_BY_THE_LAST_WORD = ("split", "seed", "epoch")  # as in test_fold or trainer/global_step
_BEFORE_A_NAME = ("config", "params", "param", "hparams", "tags", "args")
_AFTER_A_NAME = ("name", "id", "idx", "index", "no", "nr", "num", "number")
_NUMBERED = re.compile(r"(?i)(?:(fold|split|cv)|seed|run)[\W_]*\d+")
_SUMMARIES = (
    "mean avg average median overall total sum rank ranks ranking std stdev stddev sd sem variance "
    "deviation min max best win wins wtl pvalue"
)
_IN_A_SUMMARY = (
    "friedman geometric geo standard dev score no num number of all tie ties loss losses"
)
_SIZES = (
    "n d p num no id sample samples instances examples rows size feat features attr attributes dim "
    "dims classes params parameters flops macs year train test val horizon time memory latency "
    "improv improvement gain delta diff"
)


def is_named_like(role: str, name: str) -> bool:
    """Whether a column's name is a usual one for a role, as `config.model_name` is for a model."""
    words = words_of(name)
    if len(words) > 1 and words[0] in _BEFORE_A_NAME:
        words = words[1:]
    if len(words) > 1 and words[-1] in _AFTER_A_NAME:
        words = words[:-1]
    forms = {"".join(words)}
    if words and role in _TOLD_BY_THE_LAST_WORD:
        forms.add(words[-1])
    is_plain = not any(map(str.isdigit, name)) and not nature_of(name)
    return is_plain and not forms.isdisjoint(_USUAL_NAMES[role].split())


def may_count_folds(name: str) -> bool:
    """Whether a name for epochs may mean folds too, as mlr3's `iteration` does."""
    return words_of(name) in (["iteration"], ["iter"], ["round"])


def role_of(labels: list[str]) -> str:
    """What the rows or columns of a wide table are, if they are not its architectures."""
    numbered = list(map(_NUMBERED.fullmatch, labels))
    if all(each and each[1] for each in numbered):
        return "split"
    return "seed" if all(numbered) else "dataset"


def is_summary(label: str) -> bool:
    """Whether a label names a summary of other rows, such as Mean, Avg. Acc. or W/T/L."""
    words, summaries = words_of(label), _SUMMARIES.split()
    if "".join(words) in summaries:
        return True
    if not any(word in summaries for word in words):
        return False
    rest = [word for word in words if word not in (*summaries, *_IN_A_SUMMARY.split())]
    return not rest or bool(nature_of(" ".join(rest)))


def is_size_or_spread(name: str) -> bool:
    """Whether a column of a wide table gives a size, a cost or a spread, and no scores."""
    words = words_of(re.sub(r"[(\[].*", "", name).lower())
    is_a_size = bool(words) and {*words} <= {*_SIZES.split(), "number", "of"}
    is_a_spread = words[-1:] in (["std"], ["sd"], ["se"], ["sem"], ["stdev"], ["ci"])
    return (
        name.startswith(("#", "Δ"))
        or is_a_spread
        or (is_a_size and not any(map(str.isdigit, name)))
    )
