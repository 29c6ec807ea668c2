"""All ten checks of the tutorial."""

from parambudget.claims.tutorial import stated
from parambudget.claims.tutorial.depths import examine_depth
from parambudget.claims.tutorial.findings import TutorialFindings
from parambudget.claims.tutorial.rescaling import examine_rescaling
from parambudget.claims.tutorial.risk_claims import examine_risk
from parambudget.claims.tutorial.tent_claims import tent_claims
from parambudget.exact import constructions
from parambudget.study.model import Tutorial


def verify_tutorial(settings: Tutorial) -> TutorialFindings:
    """The text's own figures are checked whatever the study sets."""
    up_to_example = range(1, stated.EXAMPLE_DEPTH + 1)
    rows = {}
    for depth in sorted({*settings.depths, *up_to_example}):
        rows[depth] = examine_depth(depth)
        print(f"Tent map, L = {depth}: {rows[depth].deep_pieces:,} pieces")
    tent = tent_claims(list(rows.values()))
    risk, risk_claims = examine_risk(settings)
    rescaled, rescaling_claim = examine_rescaling()
    example = rows[stated.EXAMPLE_DEPTH]
    function = constructions.tent_network(example.depth).on_interval()
    follower = constructions.shallow_follower(function, example.shallow_units).on_interval()
    return TutorialFindings(
        claims=[*tent, *risk_claims, rescaling_claim],
        depths=list(rows.values()),
        example=example,
        example_tent=function.as_floats(),
        example_follower=follower.as_floats(),
        risk=risk,
        rescaled=rescaled,
    )
