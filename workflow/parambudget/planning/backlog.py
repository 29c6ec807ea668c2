"""Which of a plan's runs are still to be trained or fitted."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from parambudget.planning.code_ids import PARTS, code_parts, current_lock
from parambudget.planning.plan import StudyPlan
from parambudget.planning.tuning import possible_runs, unmeasured_trials, with_choices
from parambudget.records.specs import behave_alike, by_network
from parambudget.store.outputs import scores_of
from parambudget.store.runs import DamagedRunError, RunStore, lineage_in
from parambudget.system.cache import Cache
from parambudget.system.errors import InputError
from parambudget.system.events import tell
from parambudget.system.fingerprints import fingerprint
from parambudget.system.layout import CACHE, PACKAGE
from parambudget.tasks.metrics import Scores


@dataclass(frozen=True)
class Backlog:
    stored: dict[str, str]  # by their real ids, with their checksums
    missing: list[str]  # by their ids in the plan; with those whose settings are still to be chosen
    unfitted: list[str]  # the baselines that are missing


def find_backlog(plan: StudyPlan, store: RunStore) -> Backlog:
    """Look the plan up in the store. A damaged run is refused here, so a dry run names it too."""

    def verify(place: Path) -> str:
        store.verify(place.stem)
        return store.checksum(place.stem)

    def look_up(run: str) -> bool:
        if not store.has(run):
            return False
        try:
            backlog.stored[run] = verified.of_file(store.place(run), verify)
        except DamagedRunError as error:
            damage.append(str(error))
        return True

    @cache
    def scores(trial: str) -> Scores:
        return known_scores.of_file(store.place(trial), lambda _: scores_of(store, trial))

    backlog, damage = Backlog({}, [], []), list[str]()
    undecided = set()  # These may prove to be stored, once their trials have got their outputs.
    scoring_code = fingerprint(PACKAGE / "store/outputs.py")
    with (
        Cache(CACHE / f"{plan.study.name}.runs", str) as verified,
        Cache(CACHE / f"{plan.study.name}.trials", Scores, scoring_code) as known_scores,
    ):
        for seeds in by_network(list(plan.runs_by_id.values())):
            sweep, ids = seeds[0].sweep, [run.id for run in seeds]
            if sweep and any(trial.id not in backlog.stored for trial in sweep.trials):
                backlog.missing.extend(ids)
            elif sweep and unmeasured_trials(sweep, store, scores):
                backlog.missing.extend(ids)
                undecided.update(ids)
            else:
                chosen = zip(ids, with_choices(seeds, store, scores), strict=True)
                backlog.missing.extend(planned for planned, run in chosen if not look_up(run.id))
        backlog.unfitted.extend(run for run in plan.baselines if not look_up(run))
    if damage:
        raise InputError("\n".join(damage))
    _require_same_networks(plan, store)
    if to_train := [run for run in backlog.missing if run not in undecided]:
        _require_current_code(plan, to_train)
        _mention_earlier_code(plan, store)
    return backlog


def _require_same_networks(plan: StudyPlan, store: RunStore) -> None:
    """Refuse to mix runs of a user's model with those of another network from the same code."""
    planned = {
        lineage_in(each.id): each
        for run in plan.runs_by_id.values()
        if run.spec.behaviour
        for each in possible_runs(run)
    }
    # Of any length, since a longer run goes on from a shorter one.
    for stored in store.ids() if planned else ():
        if not (run := planned.get(lineage_in(stored))):
            continue
        try:
            old, new = store.spec(stored), run.spec
        except DamagedRunError:
            continue  # unfinished, or of no use to this study
        counts = [spec.size.parameters if spec.size else 0 for spec in (old, new)]
        if counts[0] == counts[1] and behave_alike(old.behaviour, new.behaviour):
            continue
        sizes = ""
        if counts[0] != counts[1]:
            sizes = " ({:,} parameters then, and {:,} now)".format(*counts)
        raise InputError(
            f"architectures.{run.architecture}: {new.model.family} builds another network than it "
            f"did for the stored run {stored}{sizes}, though its code is the same. A library, or a "
            "file that it reads, has changed. Restore that to go on with the stored runs. To train "
            "the new network beside them, make any edit to the model's code, such as a line "
            "`VERSION = 2`."
        )


def _require_current_code(plan: StudyPlan, missing: list[str]) -> None:
    if not plan.has_current_code:
        raise InputError(
            f"training_code: the store lacks {len(missing):,} of the study's runs under "
            f"{plan.training_code} (first: {plan.runs_by_id[missing[0]].label}), and that code "
            f"can train no more. {_why_other_code(plan.training_code, plan.current_code)} Remove "
            "`training_code` to train the study with the current code, or ask only for runs that "
            "`parambudget runs` lists. The stored runs are kept either way."
        )


def _mention_earlier_code(plan: StudyPlan, store: RunStore) -> None:
    """Say why runs are about to be trained again that are stored under the study's last code."""
    try:
        earlier = str(json.loads(plan.folder.provenance.read_bytes())["training_code"])
    except (OSError, ValueError, KeyError, TypeError):
        return
    if earlier == plan.training_code:
        return
    before = plan.under_code(earlier)
    if any(map(store.has, before.runs_by_id.keys() - plan.runs_by_id.keys())):
        tell(
            f"The training code has changed since this study last ran, from {earlier} to "
            f"{plan.training_code}, so the runs that depend on the change train anew. "
            f"{_why_other_code(earlier, plan.training_code)} The stored runs are kept. To report "
            f"from those instead, add `training_code: {earlier}` to the study."
        )


def _why_other_code(earlier: str, now: str) -> str:
    if reasons := _corrections_between(earlier, now):
        return f"Results were corrected: {'; '.join(reasons)}."
    lock = current_lock()
    if any(lock.id_of(name) != lock.ids.get(name) for name in code_parts(now) if name in PARTS):
        return "The code here has been edited. If that changes no result, `make lock` keeps its id."
    return (
        "The earlier code, of an early release or an edited copy, is not known to give the same "
        "results, so its runs cannot be mixed with new ones."
    )


def _corrections_between(earlier: str, now: str) -> list[str]:
    added = set(now.split("+")) - set(earlier.split("+"))
    return [each.reason for each in current_lock().corrections if each.id in added]
