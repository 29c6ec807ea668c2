"""A study's data, networks and training, in sentences."""

import re
from collections import defaultdict

from parambudget.data.account import pixel_inputs
from parambudget.data.catalog import CATALOG
from parambudget.networks.families import FAMILIES
from parambudget.planning.arms import Arm
from parambudget.records.datasets import grid_words
from parambudget.records.specs import spell, spelled
from parambudget.report.inputs import ReportInputs
from parambudget.report.procedure import course_sentences, split_sentences, tuning_sentences
from parambudget.report.wording import (
    count_range,
    counted,
    listed,
    number,
    setting_words,
    spelled_values,
)
from parambudget.study.architectures import own_training, own_tuning
from parambudget.study.datasets import ReasoningTask, Tent
from parambudget.study.model import MAX_CONDITIONS, Study
from parambudget.study.own_data import OwnData
from parambudget.study.training import SETTINGS_OF_THE_DATA, Training
from parambudget.tasks import REGRESSION

_INITIALISATIONS = {
    "pytorch": "U(±1/√fan_in), as PyTorch does by default",
    "he_uniform": "U(±√(6/fan_in))",
}
_NEAR = 0.02
_LONGER_NAMES = {"optimizer": "optimiser", "dropout": "dropout after each activation"}
_SWITCHES = {
    "layer_norm": "each hidden layer is normalised before its activation, with a gain and a bias "
    "that count as parameters",
    "residual": "each hidden layer after the first has a residual connection, cut or padded with "
    "zeros where widths differ",
}

# Any other training setting is listed by its name, unless it is zero or off.
_WITH_OWN_WORDS = {
    *("epochs", "batch_size", "optimizer", "learning_rate", "init", "activation"),
    *("patience", "schedule", "warmup", "class_weights"),
    *_SWITCHES,
    *SETTINGS_OF_THE_DATA,
}


def dataset_name(inputs: ReportInputs) -> str:
    if inputs.datasets:
        return counted(len(inputs.datasets), "dataset")
    dataset, difficulties = inputs.study.dataset, inputs.study.vary.difficulty
    if isinstance(dataset, ReasoningTask) and difficulties:
        return f"{dataset.name} at difficulty {listed(difficulties, MAX_CONDITIONS, last='or')}"
    if isinstance(dataset, OwnData):
        return dataset.title
    return CATALOG[dataset].title if isinstance(dataset, str) else dataset.label


def parameter_counts(inputs: ReportInputs) -> str:
    """The range of the networks' counts, or their one budget if they all but meet it."""
    arms = [arm for part in inputs.by_dataset() for arm in part.split_arms]
    counts, (budget, *others) = [a.network.size.parameters for a in arms], {a.budget for a in arms}
    low, high = min(counts), max(counts)
    if (
        budget
        and not others
        and high - low > 0
        and max(high - budget, budget - low) < _NEAR * budget
    ):
        return f"about {budget:,}"
    return count_range(counts)


def data_sentences(inputs: ReportInputs) -> str:
    if inputs.datasets:
        return " ".join([*_several_datasets(inputs), *_alterations(inputs)])
    data, account = inputs.origin.data, inputs.profile.account if inputs.profile else None
    sizes = (
        f"From {dataset_name(inputs)}, the study uses {inputs.sizes(lambda d: d.train_examples)} "
        f"training and {data.test_examples:,} test {'examples' if account else 'images'}"
    )
    if not data.target:
        sizes += f" in {len(data.classes):,} classes"
    elif not isinstance(inputs.study.dataset, Tent):
        sizes += (
            f". The networks predict {inputs.target_name}, standardised on the training part, and "
            "errors are reported in its own units"
        )
    further = list(filter(None, [split_sentences(inputs)]))
    if not account:
        return " ".join(
            [f"{sizes}.", pixel_inputs(data, "customary"), *further, *_alterations(inputs)]
        )
    count = f"An example has {counted(data.inputs, 'input')}." if account.columns else ""
    rules = dict.fromkeys(p.profile.account.inputs for p in inputs.by_data().values() if p.profile)
    sentences = [f"{sizes}.", *further, " Or: ".join(rules), count]
    return " ".join(filter(None, [*sentences, *_alterations(inputs)]))


def _several_datasets(inputs: ReportInputs) -> list[str]:
    """Name the datasets, and say once what holds for several of them."""
    sizes, rules = [], defaultdict(list)
    for name, part in inputs.datasets.items():
        data = part.origin.data
        task = f"{len(data.classes):,} classes" if data.classes else "regression"
        sizes.append(f"{name} ({data.train_examples + data.test_examples:,} examples; {task})")
        share = data.test_examples / (data.train_examples + data.test_examples)
        account = part.profile.account if part.profile else None
        rules[re.sub(r"\d+\.\d%", f"about {share:.0%}", split_sentences(part), count=1)].append(
            name
        )
        rules[account.inputs if account else pixel_inputs(data, "customary")].append(name)
    return [
        f"The study uses {dataset_name(inputs)}: {listed(sizes, most=len(sizes))}.",
        *(
            rule if len(names) == len(sizes) else f"For {listed(names, most=len(names))}: {rule}"
            for rule, names in rules.items()
            if rule
        ),
    ]


def _alterations(inputs: ReportInputs) -> list[str]:
    study = inputs.study
    sentences = {
        "The training examples are a random subset of the data's, the same for all seeds, and are "
        "scaled as the whole is.": any(study.values("subset")),
        f"With probability {setting(inputs, 'random_labels')}, a training label is replaced by a "
        "uniformly drawn class, the same for all seeds. Test labels are left as they are.": any(
            study.values("random_labels")
        ),
    }
    return [sentence for sentence, holds in sentences.items() if holds]


def loss_words(inputs: ReportInputs) -> str:
    tasks = (part.task for part in inputs.by_dataset())
    return spelled_values("squared error" if t is REGRESSION else "cross-entropy" for t in tasks)


def training_sentences(inputs: ReportInputs) -> str:
    study = inputs.study
    varied, epochs = study.vary.varied(), setting(inputs, "epochs")
    names = listed(varied, most=len(varied))
    activation = setting(inputs, "activation")
    loss = loss_words(inputs)
    tuned = [name for name, own in study.tuning.lists.items() if own[1:]] if study.tuning else []
    listed_settings = [
        *("optimizer", "learning_rate"),
        *(
            name
            for name in Training.model_fields
            if name not in _WITH_OWN_WORDS
            and any(getattr(a.training, name) for a in _sharing(inputs, name))
        ),
    ]
    how = "; ".join(
        f"{_LONGER_NAMES.get(name, setting_words(name))}: "
        f"{'tuned' if name in tuned else setting(inputs, name)}"
        for name in listed_settings
    )
    sentences = [
        f"The networks are {listed_networks(inputs)}. The activation is {activation}."
        if inputs.has_other_families
        else f"The networks are MLPs (activation: {activation}): {listed_networks(inputs)}.",
        f"Widths were solved{' for each dataset' * bool(inputs.datasets)} to meet a budget of "
        "parameters, biases included."
        if any(arm.budget for arm in inputs.arms)
        else "",
        *(
            f"{_where(study, name)} {name}, {words}."
            for name, words in _SWITCHES.items()
            if any(study.values(name))
        ),
        f"Weights and biases start from {initialisation(inputs)}.",
        *(
            f"The network {name} starts instead from the exact weights of the tent network, with "
            f"noise from U(±{number(noise)}) added to each."
            for name, noise in inputs.constructed.items()
        ),
        *family_sentences(inputs),
        f"Each network is trained on {loss} for {'up to ' * inputs.stops_early}{epochs} "
        f"epoch{'s' * (epochs != '1')} ({how}), in batches of {setting(inputs, 'batch_size')} that "
        "are reshuffled each epoch.",
        _own_settings(inputs),
        *course_sentences(inputs),
        f"Each combination of the varied settings ({names}) is a condition." if varied else "",
        *tuning_sentences(inputs),
        f"Seeds: {seeds(study)}. Different networks draw their weights and batch orders "
        "from separate random streams, so their runs are independent.",
        f"Hardware: {listed(inputs.provenance.devices)}.",
    ]
    return " ".join(filter(None, sentences))


def setting(inputs: ReportInputs, name: str) -> str:
    """Spell the values that a training setting may take, apart from an architecture's own."""
    return spelled_values(getattr(arm.training, name) for arm in _sharing(inputs, name))


def _sharing(inputs: ReportInputs, name: str) -> list[Arm]:
    """The arms and candidates that take a setting from the study, or all if none does."""
    study, arms = inputs.study, [each for arm in inputs.arms for each in arm.possible]
    own = {
        n
        for n, a in study.architectures.items()
        if name in {*own_training(a), *own_tuning(a).lists}
    }
    return [arm for arm in arms if arm.architecture not in own] or arms


def _where(study: Study, name: str) -> str:
    if name in study.vary.varied():
        return "In the conditions with"
    return "In the networks with" if study.values(name)[1:] else "With"


def _own_settings(inputs: ReportInputs) -> str:
    own = {arm.architecture: spelled(arm.variant.fixed) for arm in inputs.arms if arm.variant.fixed}
    named = listed((f"{name} ({settings})" for name, settings in own.items()), most=len(own))
    return f"Settings of their own replace these for {named}." if own else ""


def initialisation(inputs: ReportInputs) -> str:
    return ", or ".join(
        dict.fromkeys(_INITIALISATIONS[a.training.init] for a in _sharing(inputs, "init"))
    )


def seeds(study: Study) -> str:
    first, count = study.seeds[0], len(study.seeds)
    if count > 3 and study.seeds == tuple(range(first, first + count)):
        return f"{first} to {study.seeds[-1]}"
    return listed(study.seeds, most=100)


def listed_networks(inputs: ReportInputs) -> str:
    def size(arm: Arm) -> str:
        network, model = arm.network, arm.network.model
        # A user's model goes by its import path.
        name = arm.family.title if model.kind == model.family else model.family
        if inputs.datasets:  # whose widths and counts differ
            depth = [f"depth {len(network.widths)}"] * arm.family.is_dense
            budget = (
                f"a budget of {arm.budget:,}"
                if arm.budget
                else arm.family.widths_in_words(list(map(str, network.widths)))
            )
            return ", ".join([*[name] * inputs.has_other_families, *depth, budget])
        words = [
            *([name] if inputs.has_other_families else []),
            arm.family.widths_in_words(list(map(str, network.widths))),
            *(f"{option} {spell(value)}" for option, value in model.options),
        ]
        return f"{', '.join(words)}; {network.size.parameters:,} parameters"

    sizes: dict[str, dict[str, None]] = defaultdict(dict)
    for arm in inputs.arms:
        sizes[arm.architecture][size(arm)] = None
    return listed((f"{name} ({'; or '.join(own)})" for name, own in sizes.items()), most=len(sizes))


def family_sentences(inputs: ReportInputs) -> list[str]:
    if not inputs.has_other_families:
        return []
    grids = list(dict.fromkeys(arm.data.grid for arm in inputs.arms if arm.data.grid))
    example, present = ", or ".join(map(grid_words, grids)), {arm.family for arm in inputs.arms}
    return [
        f"For all but MLPs, an example is {example}." if grids else "",
        *(family.methods_text(grids) for family in FAMILIES.values() if family in present),
        "FLOPs are twice the multiplications in the matrix products, convolutions and attention of "
        "one example's forward pass.",
    ]
