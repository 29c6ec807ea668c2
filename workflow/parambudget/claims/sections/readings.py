"""How the points that the paper leaves open are read here."""

from parambudget.report.facts.protocol import Protocol
from parambudget.report.inputs import StudyInputs
from parambudget.report.markup import Table, table
from parambudget.report.pieces import Piece
from parambudget.report.prose import TEMPLATES
from parambudget.report.wording import spelled_values


def readings_table(inputs: StudyInputs) -> Table:
    protocol = Protocol.of(inputs)
    initialisation = TEMPLATES.text("phrases.txt:initialisation", protocol=protocol)
    activation = spelled_values(protocol.settings["activation"].shared)
    seeds = TEMPLATES.text("phrases.txt:seeds", protocol=protocol)
    rows = [
        (
            "Initialisation",
            "It names PyTorch's default, but prints the formula U(±√(6/fan_in)).",
            f"{initialisation}. The setting “init” chooses.",
        ),
        (
            "Training accuracy",
            "It may be the running mean over an epoch's batches, or a full pass after the epoch.",
            "The running mean. Each verdict that depends on it also shows the full pass.",
        ),
        (
            "Gap",
            "It has no definition.",
            "Running training accuracy minus test accuracy, in the last epoch.",
        ),
        (
            "Standard deviation",
            "It may divide by n or by n − 1.",
            "By n − 1. The verdict on seed_sd also shows the other.",
        ),
        (
            "Activation",
            "None is named.",
            f"{activation}. The setting “activation” chooses.",
        ),
        ("Table 1", "Only its caption survives.", "Rebuilt from this study's runs alone."),
        ("Reported epoch", "None is named.", "The last, never the best on the test set."),
        (
            "Seeds and batches",
            "It gives neither the seeds nor the fate of the last, short batch.",
            f"Seeds: {seeds}. The short batch is kept.",
        ),
    ]
    return Table(["Point", "What the paper leaves open", "Reading here"], rows, text_columns=3)


PIECES: list[Piece[StudyInputs]] = [Piece("readings", lambda inputs: table(readings_table(inputs)))]
