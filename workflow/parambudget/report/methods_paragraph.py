"""The methods for a paper: what this study did, in brief. The report has them in full.

The account of the data is always whole. The rest stays under 200 words, and names fewer networks or
settings if there are many.
"""

from dataclasses import dataclass

from parambudget.report.inputs import StudyInputs
from parambudget.report.statements import stated

# The entries of references.bib, as a text without BibTeX names them.
SOURCES = {
    "adam": "Kingma and Ba, 2015",
    "adamw": "Loshchilov and Hutter, 2019",
    "demsar": "Demšar, 2006",
    "fashion-mnist": "Xiao et al., 2017",
    "holm": "Holm, 1979",
    "hsu": "Hsu, 1984",
    "lightgbm": "Ke et al., 2017",
    "mnist": "LeCun et al., 1998",
    "mnist-1d": "Greydanus and Kobak, 2024",
    "nadeau": "Nadeau and Bengio, 2003",
    "schuirmann": "Schuirmann, 1987",
    "scikit-learn": "Pedregosa et al., 2011",
    "welch": "Welch, 1947",
}
_MOST_WORDS = 199
_AROUND_A_KEY = "\0"  # which no name can hold


@dataclass(frozen=True)
class Citation:
    key: str


def methods_paragraph(inputs: StudyInputs) -> list[str | Citation]:
    on_the_data = stated("methods_data.txt", inputs)
    for names_networks, names_settings in ((True, True), (False, True), (False, False)):
        text = stated(
            "methods_paragraph.txt",
            inputs,
            cite=_cite,
            on_the_data=on_the_data,
            names_networks=names_networks,
            names_settings=names_settings,
        )
        parts = text.split(_AROUND_A_KEY)
        spelled = (f" {SOURCES[part]}" if n % 2 else part for n, part in enumerate(parts))
        if len("".join(spelled).split()) - len(on_the_data.split()) <= _MOST_WORDS:
            break
    return [Citation(part) if number % 2 else part for number, part in enumerate(parts)]


def _cite(key: str) -> str:
    return f"{_AROUND_A_KEY}{key}{_AROUND_A_KEY}" if key in SOURCES else ""
