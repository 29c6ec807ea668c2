"""`make lock`: renew the lock of the training code, if the golden runs allow it."""

import argparse
import io
import json
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from dataclasses import replace

from parambudget.planning.code_ids import LOCK, PROBING, Correction, Lock
from parambudget.store.runs import run_id
from parambudget.system.errors import InputError, plain_errors
from parambudget.system.files import value_checksum, write_atomically
from tests.golden.data import write_data
from tests.golden.runs import FIGURES, STUDIES, differences, present_hashes, recorded, train_golden


def renewed(lock, hashes, runs, expected, affects="", reason=""):
    """The new lock, and the figures to hold the next one to. Refused if a change is undeclared."""
    lock = replace(lock, hashes=hashes, ids=hashes | lock.ids)
    _require_the_same_runs(lock, runs, expected)
    found = {label: differences(runs[label], figures) for label, figures in expected.items()}
    changed = {label for label in found if found[label].keys() - {"gradients"}}
    remeasured = {label for label in found if found[label]} - changed

    wanted = [traits.split() for traits in affects.split(",") if traits.strip()]
    if wanted and not reason:
        raise InputError("give the users a reason for the correction, with REASON='…'.")
    if ["gradients"] in wanted:
        if not remeasured:
            raise InputError("no golden run's gradients have changed. Leave them out of AFFECTS.")
        wanted.remove(["gradients"])
        lock = replace(lock, ids=lock.ids | {PROBING: hashes[PROBING]}, earlier_probing=[])
    elif remeasured:
        raise InputError(_undeclared(remeasured, found, "gradients"))

    name = f"fix{len(lock.corrections) + 1}-{value_checksum([hashes, wanted])[:8]}"
    correction = Correction(name, reason.rstrip("."), wanted)
    moved = {label for label in expected if correction.applies_to(runs[label].traits)}
    if missed := changed - moved:
        shared = set.intersection(*(runs[label].traits for label in missed))
        raise InputError(_undeclared(missed, found, " ".join(sorted(shared))))
    for traits in wanted:
        if not any(runs[label].traits >= set(traits) for label in changed):
            raise InputError(
                f"no golden run with the traits `{' '.join(traits)}` has changed. Check their "
                "spelling, or first lock a golden study that shows the fault on the old code."
            )
    for label in sorted(moved - changed):
        print(f"Gets a new id, though its results are the same: {label}")
    lock = replace(lock, corrections=[*lock.corrections, *([correction] if wanted else [])])

    kept = {label: expected[label] for label in expected.keys() - moved - remeasured}
    figures = {
        label: kept.get(label) or {"id": _id_under(lock, run), **run.figures["cpu"]}
        for label, run in runs.items()
    }
    if split := [label for label in runs if differences(runs[label], figures[label])]:
        raise InputError(f"the engines disagree on {'; '.join(split)}. Mend them all alike.")
    return lock, figures


def _id_under(lock, run):
    return run_id(replace(run.spec, code=lock.code_for(run.traits)))


def _require_the_same_runs(lock, runs, expected):
    ids = {label: _id_under(lock, run) for label, run in runs.items()}
    if lost := [label for label in expected if ids.get(label) != expected[label]["id"]]:
        raise InputError(
            f"these golden runs are gone or have other ids, so users would train theirs again: "
            f"{'; '.join(lost)}. Mend that. If their data, widths or chosen rate are meant to "
            f"change, remove them from {FIGURES.name}."
        )


def _undeclared(labels, found, traits):
    lines = (
        f"\n  {label}: " + "; ".join(f"{k} ({', '.join(ways)})" for k, ways in found[label].items())
        for label in sorted(labels)
    )
    return (
        f"these golden runs give other results than before:{''.join(lines)}\n"
        f"The lock is unchanged. They all have the traits `{traits}`. If the change is a "
        "correction, name the traits that cause it: make lock AFFECTS='…' REASON='…'"
    )


def figures_text(figures):
    """A line for each kind of figure, so that a diff shows what has changed."""

    def entry(label):
        kinds = (
            f'  "{kind}": {json.dumps(v if kind == "id" else [_short(x) for x in v])}'
            for kind, v in figures[label].items()
        )
        return f" {json.dumps(label)}: {{\n" + ",\n".join(kinds) + "\n }"

    return "{\n" + ",\n".join(map(entry, figures)) + "\n}\n"


def _short(number):
    return number if isinstance(number, int) else float(f"{number:.8g}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--affects", default="")
    parser.add_argument("--reason", default="")
    options, runs = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), redirect_stdout(io.StringIO()):
        write_data()
        for name in STUDIES:
            print(f"Training the golden study {name}", file=sys.stderr)
            runs |= train_golden(name)
    before, expected = Lock.read(LOCK), recorded()
    lock, figures = renewed(before, present_hashes(), runs, expected, **vars(options))
    write_atomically(FIGURES, figures_text(figures))
    lock.write(LOCK)
    same = sum(figures[label] == expected[label] for label in expected)
    print(
        f"Renewed {LOCK.name}. Golden runs: {same} unchanged, {len(expected) - same} corrected, "
        f"{len(figures) - len(expected)} new."
    )


if __name__ == "__main__":
    with plain_errors():
        main()
