"""Language models on tiny Shakespeare: `make bench-language`, which `bench-published` includes.

- The loss: nanoGPT's recipe for a CPU, with three seeds. Its README reports 1.88 from a few
  batches. Our model also has biases, and goes through the text in passes instead of at random.
- The time: an epoch of our engine, in turns with as many steps of a plain loop on the same model.
- The intervals: each twentieth of the text is tested in turn. An interval from one of them, over
  three seeds and its blocks, should cover the mean difference on the other nineteen.
"""

import os
import sys
import time
from functools import cache
from itertools import combinations
from pathlib import Path
from statistics import median

import numpy as np
import torch
import yaml

import parambudget
from benchmarks.workspace import CHECKOUT, scratch_folder
from parambudget.analysis.example_noise import Examples, unit_scores, with_test_examples
from parambudget.analysis.statistics import sum_of_means
from parambudget.data.prepared import data_for
from parambudget.data.reading import read_planned
from parambudget.learners.families import family_of, first_state
from parambudget.planning.plan import StudyPlan
from parambudget.records.specs import STEPS_IN_AN_EPOCH
from parambudget.store.outputs import read_outputs
from parambudget.store.runs import RunStore
from parambudget.system.layout import RESULTS, STORE, StudyFolder
from parambudget.training.reference import ReferenceEngine

TEXT = Path(os.environ.get("TEXT") or CHECKOUT / "resources/text/tinyshakespeare.txt").absolute()
_DATASET = {"path": str(TEXT), "task": "language_model"}
_RECIPE = """
architectures:
  gpt: {family: transformer, depth: 4, heads: 4, budget: 800k}
seeds: 3
training: {steps: 2000, batch_size: 12, learning_rate: 0.001, optimizer: adamw, weight_decay: 0.1,
           beta2: 0.99, clip: 1, schedule: cosine, warmup: 0.05, final_rate: 0.1}
"""
_STRETCHES = """
architectures:
  near: {depth: 1, budget: 10k, window: 3}
  far: {depth: 1, budget: 10k, window: 8}
  deep: {depth: 3, budget: 10k, window: 8}
  gpt: {family: transformer, depth: 1, budget: 10k}
seeds: 3
splits: 20
training: {steps: 400, batch_size: 16, learning_rate: 0.01, schedule: cosine}
"""
_TURNS = 7


def trained(name: str, study: str, **dataset: float) -> StudyPlan:
    head = {"name": name, "dataset": _DATASET | dataset, "device": "cpu"}
    parambudget.run(head | yaml.safe_load(study))
    return StudyPlan.of_the_tables(StudyFolder(RESULTS / name))


def compare_steps(plan: StudyPlan) -> None:
    spec, source = plan.runs[0].spec, plan.arms[0].data
    data = data_for(source, read_planned(source))
    engine = ReferenceEngine(spec, first_state(spec, data.description), data)
    network = family_of(spec).initial_network(spec, data.description)
    optimizer = torch.optim.AdamW(network.parameters(), 1e-3, (0.9, 0.99), weight_decay=0.1)
    text = torch.tensor(data.arrays["text"]).long()

    def plain_loop(_: int) -> None:
        for _ in range(STEPS_IN_AN_EPOCH):
            windows = text[torch.randint(len(text) - 64, (12, 1)) + torch.arange(65)]
            scores = network(windows[:, :-1]).flatten(0, 1)
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(scores, windows[:, 1:].flatten()).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimizer.step()

    ways = {"parambudget": engine.train_epoch, "a plain loop": plain_loop}
    times: dict[str, list[float]] = {name: [] for name in ways}
    for epoch in range(1, _TURNS + 1):
        for name, train in ways.items():
            began = time.process_time()
            train(epoch)
            times[name].append((time.process_time() - began) / STEPS_IN_AN_EPOCH)
    for name, own in times.items():
        print(f"  a step of {name}: {1000 * median(own):.1f} ms of CPU time")


def check_intervals(plan: StudyPlan) -> None:
    store, pool = RunStore(STORE), read_planned(plan.datasets[0].data).pool
    assert pool
    assert pool.groups is not None
    blocks, splits, covered = pool.groups, range(plan.study.splits), dict[str, list[bool]]()

    @cache
    def scores(name: str, split: int, by_block: bool) -> tuple[np.ndarray, np.ndarray]:
        """Of each seed, and of each seed on each unit."""
        runs = [r.id for r in plan.runs if (r.architecture, r.spec.split) == (name, split)]
        records = list(map(store.record, runs))
        held = [read_outputs(store, *each) for each in zip(runs, records, strict=True)]
        assert held[0]
        units = np.unique(blocks[held[0].rows], return_inverse=True)[1]
        examples = Examples(len(units), units=units if by_block else None)
        outputs = [(seed, own, records[0].data) for seed, own in enumerate(held)]
        losses = np.array([record.kept.test.loss for record in records if record.kept])
        return losses, unit_scores(outputs, examples)["test_loss"]

    for a, b in combinations(plan.study.architectures, 2):
        for unit in ("blocks", "windows"):
            estimates = []
            for split in splits:
                first, second = (scores(name, split, unit == "blocks") for name in (a, b))
                over_seeds = sum_of_means([first[0], -second[0]])
                assert over_seeds
                estimates.append(with_test_examples(over_seeds, first[1] - second[1]))
            for own in estimates:
                low, high = own.interval()
                truth = np.mean([other.value for other in estimates if other is not own])
                covered.setdefault(unit, []).append(bool(low <= truth <= high))
    for unit, hits in covered.items():
        print(f"  with {unit} as units, {sum(hits)} of {len(hits)} intervals cover")


def main() -> None:
    if not TEXT.is_file():
        sys.exit(f"{TEXT} is missing. Fetch it as resources/text/README.md says, or pass TEXT=….")
    with scratch_folder():
        plan = trained("recipe", _RECIPE)
        losses = parambudget.load("results/recipe").tables["runs"]["test_loss"]
        print(f"  test loss: {losses.mean():.3f} ± {losses.std():.3f}")
        compare_steps(plan)
        check_intervals(trained("stretches", _STRETCHES, context=16, test_share=0.05))


if __name__ == "__main__":
    main()
