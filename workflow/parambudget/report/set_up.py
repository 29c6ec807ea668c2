"""A study's data, networks and training, in sentences."""

from parambudget.analysis.metrics import REGRESSION
from parambudget.data.catalog import CATALOG
from parambudget.data.own.account import pixel_inputs
from parambudget.report.data import target_name
from parambudget.report.inputs import ReportInputs
from parambudget.report.networks import family_sentences, listed_networks
from parambudget.report.wording import counted, listed, number
from parambudget.study.architectures import Budgeted
from parambudget.study.conditions import conditions
from parambudget.study.model import MAX_CONDITIONS, Study

_PROPER_NAMES = {"adam": "Adam", "adamw": "AdamW", "sgd": "SGD", "relu": "ReLU", "gelu": "GELU"}
_INITIALISATIONS = {
    "pytorch": "U(±1/√fan_in), as PyTorch does by default",
    "he_uniform": "U(±√(6/fan_in))",
}
_SWITCHES = {
    "layer_norm": "each hidden layer is normalised before its activation, with a gain and a bias "
    "that count as parameters",
    "residual": "each hidden layer after the first has a residual connection, cut or padded with "
    "zeros where widths differ",
}


def dataset_name(inputs: ReportInputs) -> str:
    dataset = inputs.study.dataset
    return CATALOG[dataset].title if isinstance(dataset, str) else dataset.label


def data_sentences(inputs: ReportInputs) -> str:
    data, account = inputs.provenance.data, inputs.profile.account if inputs.profile else None
    sizes = (
        f"The data, {dataset_name(inputs)}, has {data.train_examples:,} training and "
        f"{data.test_examples:,} test {'examples' if account else 'images'}"
    )
    if data.target:
        sizes += (
            f". The networks predict {target_name(inputs)}, standardised on the training part, and "
            "errors are reported in its own units"
        )
    else:
        sizes += f" in {len(data.classes):,} classes"
    if not account:
        return f"{sizes}. {pixel_inputs(data, 'customary')}"
    count = f"An example has {counted(data.inputs, 'input')}." if account.columns else ""
    return " ".join(filter(None, [f"{sizes}.", account.split, account.inputs, count]))


def training_sentences(inputs: ReportInputs) -> str:
    study = inputs.study
    varied, epochs = study.vary.varied(), setting(study, "epochs")
    names = listed(varied, most=len(varied))
    activation = setting(study, "activation")
    loss = "squared error" if inputs.task is REGRESSION else "cross-entropy"
    details = {
        "optimiser": setting(study, "optimizer"),
        "learning rate": "tuned" if study.tuning else setting(study, "learning_rate"),
        "momentum": setting(study, "momentum"),
        "weight decay": setting(study, "weight_decay"),
        "dropout after each activation": setting(study, "dropout"),
    }
    how = "; ".join(f"{name}: {value}" for name, value in details.items() if value != "0")
    sentences = [
        f"The networks are {listed_networks(inputs)}. The activation is {activation}."
        if study.other_families
        else f"The networks are MLPs (activation: {activation}): {listed_networks(inputs)}.",
        "Widths were solved to meet a budget of parameters, biases included."
        if any(isinstance(each, Budgeted) for each in study.architectures.values())
        else "",
        *(
            f"{'With' if name not in varied else 'In the conditions with'} {name}, {words}."
            for name, words in _SWITCHES.items()
            if any(study.values(name))
        ),
        f"Weights and biases start from {initialisation(study)}.",
        *family_sentences(inputs),
        f"Each network is trained on {loss} for {epochs} epoch{'s' * (epochs != '1')} ({how}), in "
        f"batches of {setting(study, 'batch_size')} that are reshuffled each epoch.",
        f"Each combination of the varied settings ({names}) is a condition." if varied else "",
        _tuning(inputs),
        f"Seeds: {seeds(study)}. Different networks draw their weights and batch orders "
        "from separate random streams, so their runs are independent.",
        f"Hardware: {listed(inputs.provenance.devices)}.",
    ]
    return " ".join(filter(None, sentences))


def setting(study: Study, name: str) -> str:
    """Its values over the conditions."""
    values = dict.fromkeys(getattr(c.study.training.in_effect(), name) for c in conditions(study))
    words = (_PROPER_NAMES.get(v, v) if isinstance(v, str) else number(v) for v in values)
    return listed(words, most=MAX_CONDITIONS, last="or")


def initialisation(study: Study) -> str:
    return ", or ".join(_INITIALISATIONS[str(init)] for init in study.values("init"))


def seeds(study: Study) -> str:
    first, count = study.seeds[0], len(study.seeds)
    if count > 3 and study.seeds == tuple(range(first, first + count)):
        return f"{first} to {study.seeds[-1]}"
    return listed(study.seeds, most=100)


def _tuning(inputs: ReportInputs) -> str:
    if not (tuning := inputs.study.tuning):
        return ""
    examples = inputs.provenance.validation_examples or 0
    rates = listed(map(number, tuning.learning_rate), most=len(tuning.learning_rate))
    return (
        f"For each network{' and condition' * bool(inputs.study.vary.varied())}, the learning rate "
        f"is chosen from {rates}, by the mean {inputs.task.words} of "
        f"{counted(tuning.seeds, 'further seed')} on {counted(examples, 'training example')}, "
        "held out for validation. The reported seeds then train on the whole "
        "training part, and their intervals hold for the chosen rates."
    )
