"""A short text from each language model, for the report."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from parambudget.learners.families import family_of, network_with
from parambudget.records.specs import PlannedRun
from parambudget.store.runs import RunRecord, RunStore
from parambudget.store.tensors import read_weights
from parambudget.system.errors import InputError

SAMPLE_BYTES = 200
_SAMPLE = "sample.json"


def samples_table(runs: Sequence[PlannedRun], store: RunStore) -> pd.DataFrame:
    """From the first run of each language model that has not diverged."""
    rows: dict[str, list[str]] = {}
    for run in runs:
        if run.spec.model.context and run.architecture not in rows:
            record = store.record(run.id)
            if record.status == "ok" and (text := _sample(run.id, record, store)):
                rows[run.architecture] = [run.architecture, run.id, text]
    return pd.DataFrame(rows.values(), columns=["architecture", "run", "sample"])


def _sample(run: str, record: RunRecord, store: RunStore) -> str:
    if kept := store.attachment(run, _SAMPLE):
        return str(kept["text"])
    text = ""
    try:
        with family_of(record.spec).running(record.spec):
            text = _printable(_generated(run, record, store))
        store.attach(run, _SAMPLE, {"text": text})
    except (InputError, OSError) as error:  # The tables need neither the model nor a free disk.
        print(f"No sample of {run} is kept: {error}")
    return text


def _generated(run: str, record: RunRecord, store: RunStore) -> bytes:
    """Each byte is drawn with the model's own probabilities, after a line break if there is one."""
    import torch

    from parambudget.learners.builders.generic import compute_repeatably, seed_generators

    compute_repeatably()
    network = network_with(read_weights(store, run), record.spec, record.data).eval()
    seed_generators(record.spec, 0)
    context, alphabet = record.data.inputs, list(map(int, record.data.classes))
    symbols = [alphabet.index(ord("\n")) if ord("\n") in alphabet else 0]
    for noise in np.random.default_rng(0).gumbel(size=(SAMPLE_BYTES, len(alphabet))):
        latest = symbols[-context:]
        window = torch.tensor([latest + [0] * (context - len(latest))] * 2)  # as it was trained
        with torch.no_grad():
            scores = network(window)[0, len(latest) - 1].double().numpy()
        symbols.append(int(np.argmax(scores + noise)))
    return bytes(alphabet[symbol] for symbol in symbols[1:])


def _printable(sample: bytes) -> str:
    """A small model may write broken UTF-8, or characters that would steer a terminal."""
    text = sample.decode(errors="replace")
    return "".join(each if each.isprintable() or each in "\n\t" else "\ufffd" for each in text)
