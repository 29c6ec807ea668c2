"""The methods for a paper: what this study did, in under 200 words. The report has them in full.

A study with many networks or settings gets a paragraph that names fewer of them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum

from parambudget.planning.arms import Arm
from parambudget.report.inputs import ReportInputs
from parambudget.report.set_up import dataset_name, loss_words, parameter_counts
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
_DEFAULTS = Training().in_effect()
_MOST_WORDS = 199
_MOST_NAMED = 3  # settings in one list
_LONGEST_NAME = 60  # characters of the data's name
_AROUND_A_KEY = "\0"  # which no name can hold


@dataclass(frozen=True)
class Citation:
    key: str


class Detail(IntEnum):
    NO_SETTINGS = 0
    NO_NAMES = 1
    FULL = 2


def methods_paragraph(inputs: ReportInputs) -> list[str | Citation]:
    for detail in reversed(Detail):
        parts = " ".join(filter(None, _sentences(inputs, detail))).split(_AROUND_A_KEY)
        spelled = (f" {SOURCES[part]}" if n % 2 else part for n, part in enumerate(parts))
        if len("".join(spelled).split()) <= _MOST_WORDS:
            break
    return [Citation(part) if number % 2 else part for number, part in enumerate(parts)]


def _sentences(inputs: ReportInputs, detail: Detail) -> list[str]:
    return [
        f"{_networks(inputs, detail)} on {_data(inputs)}.",
        _repetitions(inputs),
        _training(inputs),
        *(_extras(inputs, detail) if detail else ["Further settings are omitted here."]),
        _tuning(inputs, detail),
        _baselines(inputs),
        _tests(inputs),
        _divergence(inputs),
        f"We used parambudget {VERSION}.",
    ]


def _cite(key: str) -> str:
    return f"{_AROUND_A_KEY}{key}{_AROUND_A_KEY}" if key in SOURCES else ""


def _settings(arms: Iterable[Arm]) -> list[Training]:
    """All settings that a run may have had. One that does nothing to its network is the default."""
    return [
        each.training.model_copy(
            update=Training().model_dump(include={*each.family.unused_settings})
            | {"residual": each.spec.residual}
        ).in_effect()
        for arm in arms
        for each in arm.possible
    ]


def _by_architecture(inputs: ReportInputs) -> dict[str, list[Arm]]:
    arms = [arm for part in inputs.by_dataset() for arm in part.arms]
    return {n: [a for a in arms if a.architecture == n] for n in inputs.study.architectures}


def _spanned(values: Iterable[float]) -> str:
    """Spell the values of a setting or, if they are many, their range."""
    different = sorted(set(values))
    if different[2:]:
        return f"{spelled_values(different[:1])} to {spelled_values(different[-1:])}"
    return spelled_values(different)


def _depth(arms: Sequence[Arm]) -> str:
    depths = _spanned(len(arm.network.widths) for arm in arms)
    return f"{depths} hidden layer{'s' * (depths != '1')}"


def _networks(inputs: ReportInputs, detail: Detail) -> str:
    networks, is_mixed = _by_architecture(inputs), inputs.has_other_families
    kinds = ", ".join(dict.fromkeys(arm.family.title for arm in inputs.arms))
    subject = f"{counted(len(networks), 'network')} ({kinds})"
    if not is_mixed:
        subject = f"{counted(len(networks), 'MLP')} ({_depth(inputs.arms)})"
    if detail is Detail.FULL:
        owners, described = _owners(inputs), []
        for name, arms in networks.items():
            family, traits = arms[0].family, [words for words, own in owners.items() if name in own]
            depth = _depth(arms) if family.is_dense else ""
            words = filter(None, [family.title * is_mixed, depth, *traits])
            described.append(f"{name} ({', '.join(words)})")
        kind = counted(len(networks), "network" if is_mixed else "MLP")
        subject = f"{kind}, {listed(described, most=len(described))},"
    verb = "compared" if len(networks) > 1 else "trained"
    return f"We {verb} {subject} of {parameter_counts(inputs)} parameters"


def _data(inputs: ReportInputs) -> str:
    name, study = dataset_name(inputs), inputs.study
    if difficulties := study.vary.difficulty:
        name = f"{name.partition(' ')[0]} at difficulty {_spanned(difficulties)}"
    if inputs.datasets:
        return name
    name = f"...{name[-_LONGEST_NAME:]}" if len(name) > _LONGEST_NAME else name
    name += "" if isinstance(study.dataset, OwnData) else _cite(name.lower())
    training = _spanned(p.origin.data.train_examples for p in inputs.by_data().values())
    sizes = f"{training} training and {inputs.origin.data.test_examples:,} test examples"
    do_sizes_differ = study.splits > 1 and _kind_of_split(inputs).startswith(
        ("grouped", "temporal")
    )
    return f"{name}, with {sizes}{' in the first split' * do_sizes_differ}"


def _repetitions(inputs: ReportInputs) -> str:
    study, kinds = inputs.study, set(map(_kind_of_split, inputs.by_dataset()))
    kind = kinds.pop() if len(kinds) == 1 else "split"
    splits = f"each of {inputs.split_count} {kind}s" if study.splits > 1 else f"one {kind}"
    if kind == "fixed":
        splits = f"each of {study.splits} validation splits, with a fixed test set"
    where = "" if kind == "fixed" and study.splits == 1 else f" on {splits}"
    if varied := list(map(setting_words, study.vary.varied())):
        conditions = counted(len(inputs.by_condition()), "condition")
        where += f", under {conditions} ({_named(varied, 'settings')})"
    return f"Each ran with {counted(len(study.seeds), 'seed')}{where}."


def _kind_of_split(inputs: ReportInputs) -> str:
    if inputs.has_fixed_test:
        return "fixed"
    if inputs.source.is_in_time:
        return "temporal split"
    return "grouped split" if inputs.source.is_grouped else "random split"


def _named(words: list[str], kind: str) -> str:
    return listed(words) if len(words) <= _MOST_NAMED else f"{len(words)} {kind}"


def _tuned(inputs: ReportInputs) -> list[str]:
    return list(dict.fromkeys(name for arm in inputs.arms for name in arm.variant.tuned))


def _training(inputs: ReportInputs) -> str:
    settings = _settings(inputs.arms)

    def values(name: str) -> str:
        return _spanned(getattr(each, name) for each in settings)

    optimizers = dict.fromkeys(each.optimizer for each in settings)
    optimizer = listed((spelled_values([name]) + _cite(name) for name in optimizers), last="or")
    loss = loss_words(inputs)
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


def _has(settings: Training, extra: str) -> bool:
    return bool(getattr(settings, extra) != getattr(_DEFAULTS, extra))


def _extra_words(extra: str, settings: Sequence[Training]) -> str:
    value, *others = {getattr(each, extra) for each in settings if _has(each, extra)}
    is_one_number = not others and type(value) in (int, float)
    return f"{_EXTRAS[extra]} of {spelled_values([value])}" if is_one_number else _EXTRAS[extra]


def _uses(inputs: ReportInputs) -> dict[str, list[str] | None]:
    """For each extra in use, the networks that have it. None if a network only sometimes does."""
    settings = {name: _settings(arms) for name, arms in _by_architecture(inputs).items()}
    every, tuned, uses = [s for own in settings.values() for s in own], _tuned(inputs), {}
    for extra in _EXTRAS:
        has = {name: {_has(each, extra) for each in own} for name, own in settings.items()}
        is_told_as_tuned = extra in tuned and len(tuned) <= _MOST_NAMED
        if any(map(any, has.values())) and not is_told_as_tuned:
            is_steady = all(len(own) == 1 for own in has.values())
            names = [name for name, own in has.items() if True in own]
            uses[_extra_words(extra, every)] = names if is_steady else None
    if inputs.constructed:
        uses["the target's exact weights as a start"] = list(inputs.constructed)
    return uses


def _owners(inputs: ReportInputs) -> dict[str, list[str]]:
    """The extras that set some networks apart from the others."""
    count = len(inputs.study.architectures)
    return {words: own for words, own in _uses(inputs).items() if own and len(own) < count}


def _extras(inputs: ReportInputs, detail: Detail) -> list[str]:
    uses, owners = _uses(inputs), _owners(inputs)
    groups = {
        "All runs had": [words for words, own in uses.items() if own and words not in owners],
        "Some networks had": [*owners] * (detail is not Detail.FULL),
        "Some runs had": [words for words, own in uses.items() if own is None],
    }
    built_in = [arm for arm in inputs.arms if "activation" not in arm.family.unused_settings]
    activation = spelled_values(each.activation for each in _settings(built_in))
    but = ", except in our own models" * (len(built_in) < len(inputs.arms))
    return [
        f"The activation was {activation}{but}." * bool(built_in),
        *(f"{who} {listed(words, most=len(words))}." for who, words in groups.items() if words),
    ]


def _tuning(inputs: ReportInputs, detail: Detail) -> str:
    held = ((arm.trial_data or arm.data).validation for arm in inputs.arms)
    shares = [100 * each.share for each in held if each]
    validation = f"{_spanned(shares)}% of the training data"
    if not (tuned := _tuned(inputs)):
        return f"Validation took {validation}." * inputs.stops_early
    networks, settings = _by_architecture(inputs), dict[str, list[str]]()
    for setting in tuned:
        own = [name for name, arms in networks.items() if setting in arms[0].variant.tuned]
        whose = listed(own, most=len(own)) if detail is Detail.FULL else "some networks"
        whose = "each network" if len(own) == len(networks) else whose
        settings.setdefault(whose, []).append(setting_words(setting))
    what = listed(f"{_named(own, 'settings')} for {whose}" for whose, own in settings.items())
    what = what if detail else counted(len(tuned), "setting")
    tried = _spanned(len(arm.candidates) for arm in inputs.arms if arm.candidates)
    return f"We tuned {what}, trying {tried} candidates per network and validating on {validation}."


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
