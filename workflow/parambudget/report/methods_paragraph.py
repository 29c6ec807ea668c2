"""The methods for a paper: what this study did, in under 200 words whatever its size.

So nothing here lists what can be many, such as names. The report has the method in full.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from parambudget.analysis.metrics import REGRESSION
from parambudget.records.specs import Argument
from parambudget.report.inputs import ReportInputs
from parambudget.report.procedure import validation_shares
from parambudget.report.set_up import dataset_name, parameter_counts
from parambudget.report.wording import counted, listed, setting_words, spelled_values
from parambudget.study.own_data import OwnData
from parambudget.study.training import Training
from parambudget.system import VERSION

# The entries of references.bib, as a text without BibTeX names them.
SOURCES = {
    "adam": "Kingma and Ba, 2015",
    "adamw": "Loshchilov and Hutter, 2019",
    "demsar": "Demšar, 2006",
    "fashion-mnist": "Xiao et al., 2017",
    "holm": "Holm, 1979",
    "mnist": "LeCun et al., 1998",
    "mnist-1d": "Greydanus and Kobak, 2024",
    "nadeau": "Nadeau and Bengio, 2003",
    "schuirmann": "Schuirmann, 1987",
    "scikit-learn": "Pedregosa et al., 2011",
    "welch": "Welch, 1947",
}
# Each is named if a network has it, with the value if all have the same.
_EXTRAS = {
    "subset": "training subsets",
    "random_labels": "label noise",
    "layer_norm": "layer normalisation",
    "residual": "residual connections",
    "dropout": "dropout",
    "weight_decay": "weight decay",
    "momentum": "momentum",
    "init": "He initialisation",
    "schedule": "cosine decay",
    "warmup": "warm-up",
    "class_weights": "class weights",
}
_MOST_NAMED = 3
_AROUND_A_KEY = "\0"  # which no name can hold


@dataclass(frozen=True)
class Citation:
    key: str


def methods_paragraph(inputs: ReportInputs) -> list[str | Citation]:
    sentences = [
        _networks_and_data(inputs),
        _repetitions(inputs),
        _training(inputs),
        *_extras(inputs),
        _tuning(inputs),
        _baselines(inputs),
        _tests(inputs),
        _divergence(inputs),
        f"We used parambudget {VERSION}.",
    ]
    parts = " ".join(filter(None, sentences)).split(_AROUND_A_KEY)
    return [Citation(part) if number % 2 else part for number, part in enumerate(parts)]


def _cite(key: str) -> str:
    return f"{_AROUND_A_KEY}{key}{_AROUND_A_KEY}" if key in SOURCES else ""


def _settings(inputs: ReportInputs) -> list[Training]:
    """All settings that a reported run may have had."""
    return [
        each.training.model_copy(
            update=Training().model_dump(include={*arm.family.unused_settings})
        )
        for arm in inputs.arms
        for each in arm.possible
    ]


def _spanned(values: Iterable[Argument]) -> str:
    """Spell the values of a setting or, if they are many numbers, their range."""
    different = list(dict.fromkeys(values))
    if different[2:] and not isinstance(different[0], str):
        return " to ".join(spelled_values([end(different)]) for end in (min, max))  # type: ignore[type-var]
    return spelled_values(different)


def _networks_and_data(inputs: ReportInputs) -> str:
    count, arms = len(inputs.study.architectures), inputs.arms
    networks = counted(count, "network" if inputs.has_other_families else "MLP")
    depths = _spanned(sorted(len(arm.network.widths) for arm in arms))
    kinds = f"{depths} hidden layer{'s' * (depths != '1')}"
    if inputs.has_other_families:
        kinds = ", ".join(dict.fromkeys(arm.family.title for arm in arms))
    if used := [a for a in arms if "activation" not in a.family.unused_settings]:
        kinds += f"; {spelled_values(e.training.activation for a in used for e in a.possible)}"
    name, data = dataset_name(inputs), inputs.provenance.data
    if not inputs.datasets:
        training = _spanned(p.provenance.data.train_examples for p in inputs.by_data().values())
        is_own = isinstance(inputs.study.dataset, OwnData)
        name += "" if is_own else _cite(name.lower())
        name += f", with {training} training and {data.test_examples:,} test examples"
    verb = "compared" if count > 1 else "trained"
    return f"We {verb} {networks} ({kinds}) of {parameter_counts(inputs)} parameters on {name}."


def _repetitions(inputs: ReportInputs) -> str:
    study, kinds = inputs.study, set(map(_kind_of_split, inputs.by_dataset()))
    kind = kinds.pop() if len(kinds) == 1 else "split"
    splits = f"each of {study.splits} {kind}s" if study.splits > 1 else f"one {kind}"
    if kind == "fixed":
        splits = f"each of {study.splits} validation splits, with a fixed test set"
    where = "" if kind == "fixed" and study.splits == 1 else f" on {splits}"
    if varied := list(map(setting_words, study.vary.varied())):
        conditions = counted(len(inputs.by_condition()), "condition")
        where += f", under {conditions} ({_named(varied, 'settings')})"
    return f"Each ran with {counted(len(study.seeds), 'seed')}{where}."


def _kind_of_split(inputs: ReportInputs) -> str:
    data = inputs.study.dataset
    if inputs.has_fixed_test or not isinstance(data, OwnData):
        return "fixed"
    return "grouped split" if data.group else "temporal split" if data.time else "random split"


def _named(words: list[str], kind: str) -> str:
    return listed(words) if len(words) <= _MOST_NAMED else f"{len(words)} {kind}"


def _tuned(inputs: ReportInputs) -> list[str]:
    return list(dict.fromkeys(name for arm in inputs.arms for name in arm.variant.tuned))


def _training(inputs: ReportInputs) -> str:
    settings = _settings(inputs)

    def values(name: str) -> str:
        return _spanned(getattr(each, name) for each in settings)

    optimizers = dict.fromkeys(each.optimizer for each in settings)
    optimizer = listed((spelled_values([name]) + _cite(name) for name in optimizers), last="or")
    tasks = (part.task for part in inputs.by_dataset())
    loss = spelled_values("squared error" if t is REGRESSION else "cross-entropy" for t in tasks)
    length = (
        f"{'up to ' * inputs.stops_early}{values('epochs')} epoch{'s' * (values('epochs') != '1')}"
    )
    stopping = ""
    if patience := [each.patience for each in settings if each.patience]:
        some = "some runs " * (len(patience) < len(settings))
        stopping = f", {some}stopping early on validation loss (patience {_spanned(patience)})"
    return (
        f"Training minimised {loss} with {optimizer} at learning rate {values('learning_rate')} "
        f"and batch size {values('batch_size')} for {length}{stopping}."
    )


def _extras(inputs: ReportInputs) -> list[str]:
    settings, tuned, default = _settings(inputs), _tuned(inputs), Training().in_effect()
    of_all, of_some = [], []
    for name, words in _EXTRAS.items():
        values = {getattr(each.in_effect(), name) for each in settings}
        is_named_as_tuned = name in tuned and len(tuned) <= _MOST_NAMED
        if values == {getattr(default, name)} or is_named_as_tuned:
            continue
        if getattr(default, name) in values:
            of_some.append(words)
        else:
            is_one_number = len(values) == 1 and type(next(iter(values))) in (int, float)
            of_all.append(f"{words} ({spelled_values(values)})" if is_one_number else words)
    if built := len(inputs.constructed):
        of_some.append(f"the target's exact weights as a start ({counted(built, 'network')})")
    return [
        f"{who} had {listed(words, most=len(words))}."
        for who, words in (("All runs", of_all), ("Some runs", of_some))
        if words
    ]


def _tuning(inputs: ReportInputs) -> str:
    held = f"{validation_shares(inputs)} of the training data"
    if not (tuned := _tuned(inputs)):
        return f"Validation took {held}." * inputs.stops_early
    tried = _spanned(sorted(len(arm.candidates) for arm in inputs.arms if arm.candidates))
    whose = "each network" if all(arm.candidates for arm in inputs.arms) else "some networks"
    names = _named([setting_words(name) for name in tuned], "settings")
    return f"For {whose}, we tuned {names} over {tried} candidates, validating on {held}."


def _baselines(inputs: ReportInputs) -> str:
    parts = inputs.by_dataset()
    fitted = {name for part in parts for name in part.baselines}
    linear = {part.baselines["linear"].model for part in parts if "linear" in part.baselines}
    models = [*(["linear models"] if len(linear) > 1 else linear)]
    models += ["boosted trees"] * ("boosted_trees" in fitted)
    return f"For scale, we fitted untuned {listed(models)}{_cite('scikit-learn')}." * bool(models)


def _tests(inputs: ReportInputs) -> str:
    parts = inputs.by_dataset()
    tested = [part.pairs(part.primary).dropna(subset="p") for part in parts]
    kinds = {bool(paired) for pairs in tested for paired in pairs["paired"]}
    names = {False: "Welch's", True: "paired"}
    test = f"{' or '.join(names[kind] for kind in sorted(kinds))} t-tests over seeds"
    test += _cite("welch") * (False in kinds)
    if inputs.study.splits > 1:
        test = f"corrected resampled t-tests{_cite('nadeau')}"
    family = [
        *["dataset"] * bool(inputs.datasets),
        *["condition"] * bool(parts[0].by_condition()[1:]),
    ]
    scope = f" per {listed(family)}" * bool(family)
    holm = f" with Holm's correction{_cite('holm')}{scope}" * (len(inputs.study.architectures) > 2)
    metric = "" if inputs.datasets else f" in {inputs.primary.words}"
    margin = "" if inputs.datasets else f" within {inputs.equivalence_words(inputs.primary)}"
    sentences = [
        f"We tested differences{metric} at the 5% level by {test}{holm}, and equivalence{margin} "
        f"by two one-sided tests{_cite('schuirmann')}."
    ] * bool(kinds)
    if len(inputs.overall) and inputs.overall["p"].count():
        sentences.append(
            f"Across datasets, Wilcoxon's test compared error ratios{_cite('demsar')}."
        )
    return " ".join(sentences)


def _divergence(inputs: ReportInputs) -> str:
    count = sum(part.summary["diverged"].sum() for part in inputs.by_dataset())
    return f"{counted(count, 'run')} diverged, and no mean includes those." * bool(count)
