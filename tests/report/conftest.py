import pytest

from tests.samples import ONE_CPU, made_up_study


@pytest.fixture
def study(tmp_path, monkeypatch):
    """The folder of a study with these test accuracies for each architecture."""
    monkeypatch.chdir(tmp_path)

    def study(accuracies, running=lambda run: [0.85, 0.99], environments=ONE_CPU, **settings):
        def accuracy(run):
            values = accuracies[run.architecture]
            return (values(run.spec) if callable(values) else values)[run.spec.seed]

        widths = {name: [4 + index] for index, name in enumerate(accuracies)}
        seeds = settings.get("seeds") or len(next(iter(accuracies.values())))
        defaults = {"architectures": widths, "seeds": seeds, "training": {"epochs": 2}}
        return made_up_study(accuracy, running, environments, **defaults | settings)

    return study
