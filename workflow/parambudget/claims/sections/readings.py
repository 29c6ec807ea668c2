"""How the paper's claims are judged, and how the points that it leaves open are read here."""

from markupsafe import Markup

from parambudget.claims.sections import TEMPLATES
from parambudget.report.facts.protocol import Protocol
from parambudget.report.inputs import StudyInputs


def readings_section(inputs: StudyInputs) -> Markup:
    protocol = Protocol.of(inputs)
    return TEMPLATES.markdown(
        "readings.md",
        initialisation=TEMPLATES.text("phrases.txt:initialisation", protocol=protocol),
        activations=protocol.settings["activation"].shared,
        seeds=TEMPLATES.text("phrases.txt:seeds", protocol=protocol),
    )
