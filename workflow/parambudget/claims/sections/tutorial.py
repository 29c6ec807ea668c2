"""The tutorial's exact results: the tent map, the risk example and rescaling."""

import math

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from parambudget.claims.sections import TEMPLATES
from parambudget.claims.tutorial.findings import Remedy, Risk, TutorialFindings, findings_file
from parambudget.report.inputs import StudyInputs
from parambudget.report.markup import Table, bullets, element, table, with_powers
from parambudget.report.pieces import Piece, figure_piece
from parambudget.report.style import COLOURS, GREY, add_legend, new_figure
from parambudget.report.wording import MISSING, number

_INCHES = 2.2
_MOST_LABELLED_DEPTHS = 6
_DEEP, _SHALLOW = COLOURS[0], COLOURS[4]

_REACH = {
    "computes": "yes, by construction",
    "too few breakpoints": "no: too few breakpoints",
    "wrong first slope": "no: wrong first slope",
    "undecided": "undecided",
}


def tent_map(found: TutorialFindings) -> Figure:
    row = found.example
    figure = new_figure(
        f"Can {row.shallow_parameters} parameters in one layer follow the tent map?", "", 2.8
    )
    deep, shallow = figure.subplots(2, sharex=True, sharey=True)
    tent, follower = np.array(found.example_tent).T, np.array(found.example_follower).T
    deep.plot(*tent, color=_DEEP, lw=1.1)
    deep.set(title=f"{row.depth} hidden layers: {row.deep_pieces} pieces")
    shallow.plot(*tent, color=GREY, lw=0.7, ls=":")
    shallow.plot(*follower, color=_SHALLOW, lw=1.1)
    shallow.set_title(f"1 layer of {row.shallow_units} units: at most {row.shallow_pieces} pieces")
    for axes in (deep, shallow):
        axes.set(ylabel="Output", xlim=(0, 1), ylim=(-0.05, 1.25))
        axes.grid(False)
    shallow.set_xlabel("Input t")
    last_turn = found.example_follower[-2][0]
    shallow.text(last_turn + 0.06, 1.12, "no unit left to turn", color=_SHALLOW)
    return figure


def pieces_against_parameters(found: TutorialFindings) -> Figure:
    figure = new_figure("How many linear pieces does a parameter count buy?", "", _INCHES)
    axes = figure.subplots()
    deep = np.array([(row.deep_parameters, row.deep_pieces) for row in found.depths])
    shallow = np.array([(row.shallow_parameters, row.shallow_pieces) for row in found.depths])
    axes.plot(*deep.T, "o-", color=_DEEP, label="deep: the tent network of depth L")
    axes.plot(*shallow.T, "s-", color=_SHALLOW, label="shallow: the most that one layer can have")
    axes.set_yscale("log", base=2)
    axes.set(xlabel="Parameters", ylabel="Linear pieces on [0, 1] (log scale)")
    labelled = found.depths[:: math.ceil(len(found.depths) / _MOST_LABELLED_DEPTHS)]
    axes.set_xticks(
        [row.deep_parameters for row in labelled],
        [f"{row.deep_parameters}\nL = {row.depth}" for row in labelled],
    )
    _plain_ticks(axes, "y")
    add_legend(figure)
    return figure


def risk_against_amplitude(found: TutorialFindings) -> Figure:
    risk = found.risk
    figure = new_figure("Does a zero empirical risk bound the true risk?", "", _INCHES)
    axes = figure.subplots()
    beaten = [(float(entry.amplitude), entry.risk) for entry in risk.beaten]
    # On logarithmic axes p·A² is straight, so the computed points give the whole curve.
    axes.plot(*np.array(sorted(risk.risks + beaten)).T, color=_DEEP, label="population risk")
    axes.plot(*np.array(risk.risks).T, "o", color=_DEEP, label="the study's values of A")
    axes.plot(*np.array(beaten).T, "D", color=_SHALLOW, label="first whole A above a bound")
    for index, entry in enumerate(risk.beaten):
        axes.axhline(entry.bound, color=GREY, lw=0.9, ls="--", label=None if index else "a bound")
    axes.set(xscale="log", yscale="log", xlabel="A (log scale)", ylabel="Squared loss (log scale)")
    axes.set_title(
        f"For every A, the empirical risk is 0\nwith probability {risk.zero_probability}"
    )
    _plain_ticks(axes, "x", "y")
    add_legend(figure)
    return figure


def coverage_of_the_bound(found: TutorialFindings) -> Figure:
    remedy = found.risk.remedy
    figure = new_figure("Does a limit on A give a bound that holds?", "", _INCHES)
    axes = figure.subplots()
    probabilities, chances = np.array(remedy.by_probability).T
    limit = number(remedy.at_limit.amplitude)
    axes.plot(probabilities, 100 * chances, color=_DEEP, label=f"exact, at the limit A = {limit}")
    simulated = [
        ((remedy.at_limit, remedy.at_worst), "o", _DEEP, "simulated"),
        ((remedy.beyond,), "D", _SHALLOW, f"simulated, at A = {number(remedy.beyond.amplitude)}"),
    ]
    for cases, marker, colour, label in simulated:
        points = np.array([(case.probability, 100 * case.simulation.share) for case in cases])
        axes.plot(*points.T, marker, color=colour, label=label, clip_on=False)
    axes.axhline(100 * remedy.confidence, color=GREY, lw=0.9, ls="--", label="promised")
    axes.set(
        xlabel="p = P(X = 1)",
        ylabel="The bound holds (% of samples)",
        xlim=(0, 1),
        ylim=(0, 103),
    )
    add_legend(figure)
    return figure


def rescaling(found: TutorialFindings) -> Figure:
    figure = new_figure("Does the size of the weights describe the function?", "", _INCHES)
    functions, norms = figure.subplots(1, 2)
    every = sorted((entry.incoming, math.sqrt(entry.squared_norm)) for entry in found.rescaled)
    norms.plot(*np.array(every).T, color=GREY)
    stated = [entry for entry in found.rescaled if entry.stated]
    for entry, colour, line in zip(stated, (_DEEP, _SHALLOW), ("-", "--"), strict=True):
        norm = math.sqrt(entry.squared_norm)
        label = f"(a, w) = ({entry.outgoing:g}, {entry.incoming:g}), norm {norm:.3f}"
        functions.plot(*np.array(entry.function).T, line, color=colour, lw=2.5, label=label)
        norms.plot(entry.incoming, norm, "o", color=colour, ms=8)
    functions.locator_params(axis="x", nbins=4)
    functions.set(xlabel="Input x", ylabel="a·σ(wx)", title="The function")
    norms.set(xscale="log", yscale="log", title="The weights' norm")
    norms.set(xlabel="w = 1/a (log scale)", ylabel="√(a² + w²) (log scale)")
    _plain_ticks(norms, "x", "y")
    add_legend(figure)
    return figure


def _plain_ticks(axes: Axes, *names: str) -> None:
    """Label logarithmic axes with plain numbers, since the figures' style turns mathtext off."""
    for axis in (getattr(axes, f"{name}axis") for name in names):
        axis.set_major_formatter(FuncFormatter(lambda value, _: number(float(value))))
        axis.set_minor_formatter(NullFormatter())


def depths_table(found: TutorialFindings) -> Table:
    headers = [
        "L",
        "Parameters, deep and shallow",
        "Pieces, deep",
        "Units, shallow",
        "Most pieces, shallow",
        with_powers("Can the shallow one compute T^L?"),
        "Units that it needs",
    ]
    rows = [
        [
            row.depth,
            f"{row.deep_parameters} and {row.shallow_parameters}",
            f"{row.deep_pieces:,}",
            row.shallow_units,
            row.shallow_pieces,
            _REACH[row.reach],
            row.units_needed or MISSING,
        ]
        for row in found.depths
    ]
    return Table(headers, rows)


def risk_sentences(risk: Risk) -> list[str]:
    return TEMPLATES.paragraphs("tutorial.txt:risk", risk=risk)


def remedy_sentences(remedy: Remedy) -> list[str]:
    return TEMPLATES.paragraphs("tutorial.txt:remedy", remedy=remedy)


def _read(inputs: StudyInputs) -> TutorialFindings:
    return TutorialFindings.read(findings_file(inputs.folder))


def _example(inputs: StudyInputs) -> Markup:
    return element("p", TEMPLATES.text("tutorial.txt:example", row=_read(inputs).example))


def _beyond_the_text(inputs: StudyInputs) -> Markup:
    found = _read(inputs)
    text = TEMPLATES.text("tutorial.txt:beyond_the_text", depths=found.depths)
    return element("p", with_powers(text)) + table(depths_table(found))


def _findings(inputs: StudyInputs) -> dict[str, TutorialFindings]:
    """The source of a figure that is drawn once, whatever conditions the study has."""
    return {"": _read(inputs)}


PIECES: list[Piece[StudyInputs]] = [
    figure_piece(tent_map, _findings, below=_example),
    figure_piece(pieces_against_parameters, _findings),
    Piece("beyond_the_text", _beyond_the_text),
    figure_piece(
        risk_against_amplitude,
        _findings,
        below=lambda inputs: bullets(risk_sentences(_read(inputs).risk)),
    ),
    figure_piece(
        coverage_of_the_bound,
        _findings,
        below=lambda inputs: bullets(remedy_sentences(_read(inputs).risk.remedy)),
    ),
    figure_piece(rescaling, _findings),
]
