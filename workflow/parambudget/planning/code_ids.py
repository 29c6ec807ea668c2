"""The ids of the training code, which are part of every run's id.

The code comes in parts, so that an edit of one family retrains no other. code.lock.json maps the
hash of each part's syntax to a declared id, which `make lock` keeps for as long as the golden runs
give the same results. A part that the lock does not know goes by its hash.
"""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from parambudget.data.source import DataSource
from parambudget.learners.families import LEARNERS
from parambudget.records.specs import MLP, RunSpec, construction_noise
from parambudget.system.files import JsonRecord
from parambudget.system.fingerprints import combined_hash, reachable_code
from parambudget.system.layout import PACKAGE
from parambudget.tasks import task_of

LOCK = Path(__file__).with_name("code.lock.json")
SHARED = "code"  # the part that every run needs; it includes the MLP
PROBING = "probing"  # the part that measures gradients; it names traces, not runs

# A part is its roots with all that they import. Each other part leaves out the shared one.
PARTS = {
    SHARED: ["training/job.py", "data/prepared.py", "data/images.py"],
    **{name: [f"learners/{name}.py"] for name in LEARNERS if name != MLP.kind},
    "construction": ["learners/tent.py"],
    "altering": ["data/altering.py"],
    "estimators": ["learners/estimators.py"],
    PROBING: ["inside/gradients.py"],
}
# These compute no result, or else all that they decide is hashed into the run's id already: its
# settings, its widths, and the arrays that the readers make.
_NOT_TRAINING_CODE = (
    *("system", "study", "planning"),
    *("data/source.py", "data/reading.py", "data/account.py", "learners/budget.py"),
    "tasks/metrics.py",  # Metrics are worked out from a run's stored outputs.
)


@dataclass(frozen=True)
class Correction:
    """A change that gives some runs other results, and so other ids."""

    id: str
    reason: str
    affects: list[list[str]]  # the runs that have all the traits of any of these lists

    def applies_to(self, traits: Set[str]) -> bool:
        return any(traits >= set(wanted) for wanted in self.affects)


@dataclass(frozen=True)
class Lock(JsonRecord):
    hashes: dict[str, str]  # of each part's syntax when the lock was renewed
    ids: dict[str, str]
    earlier_probing: list[str]  # ids under which earlier releases took the same measurements
    corrections: list[Correction]

    def id_of(self, part: str) -> str:
        present = syntax_hash(part)
        return self.ids[part] if self.hashes.get(part) == present else present

    def code_for(self, traits: Set[str]) -> str:
        """The code of a run with these traits, such as code-1a+cnn-2b."""
        # The prefix of each part keeps YAML and --config from taking a hash for a number.
        parts = (f"{name}-{self.id_of(name)}" for name in PARTS if name in {SHARED, *traits})
        return "+".join([*parts, *(c.id for c in self.corrections if c.applies_to(traits))])


@cache
def current_lock() -> Lock:
    return Lock.read(LOCK)


@cache
def syntax_hash(part: str, package: Path = PACKAGE) -> str:
    own, shared = _code_of(part, package), {} if part == SHARED else _code_of(SHARED, package)
    return combined_hash({path: checksum for path, checksum in own.items() if path not in shared})


@cache
def _code_of(part: str, package: Path) -> dict[Path, str]:
    others = (root for name, roots in PARTS.items() if name != part for root in roots)
    skipping = [package / name for name in (*others, *_NOT_TRAINING_CODE)]
    return reachable_code([package / root for root in PARTS[part]], package, skipping)


def traits_of(spec: RunSpec, data: DataSource) -> set[str]:
    """Words for what a run involves. They choose its parts of the code, and its corrections."""
    is_constructed, alteration = construction_noise(spec.init) is not None, data.alteration
    optional = {
        "construction": is_constructed,
        f"init={spec.init}": not is_constructed,
        "altering": alteration,
        "subset": alteration and alteration.subset,
        "random_labels": alteration and alteration.random_labels,
        "validation": data.validation,
        "idx": not data.settings,
        "estimators": spec.is_estimator,
    }
    return {
        spec.model.kind,
        task_of(data).name,
        f"optimizer={spec.optimizer}",
        f"activation={spec.activation}",
        *spec.extras - {"model"},
        *(trait for trait, holds in optional.items() if holds),
    }


def probing_code() -> str:
    return current_lock().id_of(PROBING)


def is_current_probing(code: str) -> bool:
    lock, present = current_lock(), probing_code()
    return code == present or (present == lock.ids[PROBING] and code in lock.earlier_probing)


def code_parts(code: str) -> dict[str, str]:
    """Split a code such as code-1a+cnn-2b into its parts, each under its name."""
    return {part.partition("-")[0]: part for part in code.split("+")}


def joined_code(codes: Iterable[str]) -> str:
    """One code with the parts of all of these, as a study's `training_code` names them."""
    parts = {name: part for code in set(codes) for name, part in code_parts(code).items()}
    return "+".join([parts.pop(SHARED), *sorted(parts.values())])
