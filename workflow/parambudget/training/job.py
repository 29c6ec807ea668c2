"""Training one run into the store, with a checkpoint after every epoch."""

from datetime import UTC, datetime

from parambudget.data.dataset import Dataset
from parambudget.store.checkpoints import Checkpoint, furthest_checkpoint, write_checkpoint
from parambudget.store.records import RunRecord, run_id
from parambudget.store.runs import RunStore
from parambudget.store.tensors import write_predictions, write_weights
from parambudget.training.hardware import choose_device, describe_environment
from parambudget.training.loop import Progress, train
from parambudget.training.spec import RunSpec


def train_into_store(spec: RunSpec, data: Dataset, store: RunStore, label: str) -> None:
    run = run_id(spec)
    with store.writing(run) as folder:
        if store.has(run):
            print(f"{label}: already stored")
            return
        device = choose_device()
        start = furthest_checkpoint(store, spec)
        earlier = start.environments if start else ()
        environments = tuple(dict.fromkeys([*earlier, describe_environment(device)]))
        if start:
            print(f"{label}: going on after epoch {len(start.progress.history)}")
            write_checkpoint(folder, start)

        def after_epoch(progress: Progress) -> None:
            write_checkpoint(folder, Checkpoint(progress, environments))
            epoch = progress.history[-1]
            print(
                f"{label}: epoch {len(progress.history)}/{spec.epochs}, "
                f"loss {epoch.running.loss:.4g}, test accuracy {epoch.test.accuracy:.2%}, "
                f"{epoch.seconds:.1f} s"
            )

        outcome = train(spec, data, device, start.progress if start else None, after_epoch)
        write_weights(folder, outcome.weights)
        if outcome.predictions is None:
            print(f"{label}: diverged in epoch {len(outcome.history) + 1}")
        else:
            write_predictions(folder, outcome.predictions, data.test.labels)
        record = RunRecord(
            spec=spec,
            data=data.description,
            parameters=outcome.parameters,
            status="diverged" if outcome.predictions is None else "ok",
            history=outcome.history,
            environments=environments,
            finished_at=datetime.now(UTC).isoformat(timespec="seconds"),
        )
        store.finish(run, record)
