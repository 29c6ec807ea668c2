"""Fitting runs in this process here. tests/workflow/test_families.py goes the whole way."""

import sys
from pathlib import Path
from unittest.mock import patch

import pytest
import torch

from parambudget.learners import user_code
from parambudget.learners.builders import fitting
from parambudget.learners.families import first_state, network_with
from parambudget.planning.backlog import find_backlog
from parambudget.records.specs import UNTRIED
from parambudget.store.runs import RunStore
from parambudget.store.tensors import read_weights
from parambudget.system.errors import InputError
from parambudget.training.devices import open_device
from parambudget.training.job import train_into_store
from parambudget.training.stacked import trial
from tests.in_process import without_child_processes
from tests.learners.plans import SEQUENCES, plan_on, random_data, run_on

DATA = random_data(SEQUENCES)
HEAD = "import torch\nfrom torch import nn\n"
CHECKPOINT = "from torch.utils.checkpoint import checkpoint"
NORMAL = "from torch.distributions import Normal"
PLAIN = """
from mine_too import activation

def build(width, inputs, outputs):
    hidden = nn.Linear(inputs, width)
    return nn.Sequential(nn.Flatten(), hidden, activation(), nn.Linear(width, outputs))
"""
ODD = """
class Odd(nn.Module):
    def __init__(self, width, outputs):
        super().__init__()
        self.order = torch.randperm(15)
        self.frozen = nn.Conv1d(3, 3, 1).requires_grad_(False)
        self.output = nn.LazyLinear(outputs)
        self.gru = nn.LSTM(3, width, batch_first=True)
        self.attention = nn.MultiheadAttention(width, 4, batch_first=True)
        self.norm = nn.BatchNorm1d(width)

    def forward(self, x):
        x = self.gru(self.frozen(x[:, :, self.order]).mT)[0]
        return self.output(self.norm(self.attention(x, x, x, need_weights=False)[0].mean(1)))

def build(width, outputs):
    return Odd(width, outputs)
"""


def net(extra="pass", hidden="h", end=""):
    return f"""
class Net(nn.Module):
    def __init__(self, width, inputs, outputs):
        super().__init__()
        self.first, self.last = nn.Linear(inputs, width), nn.Linear(width, outputs)
        {extra}

    def forward(self, x):
        h = self.first(x.flatten(1)).relu()
        return self.last({hidden}){end}

def build(width, inputs, outputs):
    return Net(width, inputs, outputs)
"""


@pytest.fixture
def run_of(tmp_path, monkeypatch):
    def run_of(source=None, batch_size=16, **shape):
        if source:
            Path("mine.py").write_text(HEAD + source)
        return run_on(
            SEQUENCES, {"family": "mine:build", "budget": 1000} | shape, batch_size=batch_size
        )

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("mine_too.py").write_text("from torch.nn import ReLU as activation\n")
    with without_child_processes(), patch.object(fitting, "fit", wraps=fitting.fit) as run_of.fit:
        yield run_of


@pytest.mark.parametrize(("budget", "width"), [(52, 1), (1007, 20), (1008, 21), (100_000, 2041)])
def test_the_nearest_width_is_found(run_of, budget, width):
    spec = run_of(PLAIN, budget=budget).spec
    assert (spec.widths, spec.size.parameters) == ((width,), 49 * width + 3)


def test_an_edit_of_its_code_or_of_its_imports_gives_new_runs_and_a_comment_does_not(run_of):
    first = run_of(PLAIN)
    assert run_of(f"# A remark.\n{PLAIN}") == first
    assert run_of.fit.call_count == 1
    edited = run_of(PLAIN.replace("activation(),", "activation(), nn.Tanh(),"))
    Path("mine_too.py").write_text("from torch.nn import Tanh as activation\n")
    assert len({first.id, edited.id, run_of(PLAIN).id}) == 3
    with pytest.raises(InputError, match=r"mine_too\.py is no longer the code of this run"):
        first_state(first.spec, DATA.description)


def test_an_odd_model_is_counted_trained_and_loaded_again(run_of, tmp_path):
    run, store = run_of(ODD, budget=2600), RunStore(tmp_path / "runs")
    assert run.spec.widths == (16,)
    lstm, attention, norm, output = 4 * 16 * (3 + 16 + 2), 4 * 16 * 17, 2 * 16, 17 * 3
    products = 15 * (3 * 3 + 4 * 16 * (3 + 16) + 4 * 16 * 16 + 2 * 15 * 16) + 16 * 3
    assert (run.spec.size.flops, run.spec.size.output_layer) == (2 * products, output)

    train_into_store([run], lambda _: DATA, store, open_device("cpu"))
    record, before = store.record(run.id), torch.get_rng_state()
    assert record.parameters == lstm + attention + norm + output
    network = network_with(read_weights(store, run.id), record.spec, record.data).eval()
    logits, labels = network(torch.from_numpy(DATA.test.inputs)), torch.from_numpy(DATA.test.labels)
    loss = torch.nn.functional.cross_entropy(logits, labels).item()
    assert loss == pytest.approx(record.history[-1].test.loss, rel=1e-5)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("source", [ODD, net(end=".squeeze()")])
def test_a_lone_last_example_is_trained_on_and_scored(run_of, source, tmp_path, monkeypatch):
    monkeypatch.setattr("parambudget.records.datasets.EVALUATION_BATCH", 49)
    run, store = run_of(source, batch_size=49), RunStore(tmp_path / "runs")
    train_into_store([run], lambda _: DATA, store, open_device("cpu"))
    record, part = store.record(run.id), DATA.train
    network = network_with(read_weights(store, run.id), record.spec, record.data).eval()
    logits, labels = network(torch.from_numpy(part.inputs)), torch.from_numpy(part.labels)
    loss = torch.nn.functional.cross_entropy(logits, labels).item()
    assert (len(labels), loss) == (50, pytest.approx(record.history[-1].train.loss, rel=1e-5))
    with pytest.raises(InputError, match="Choose a batch_size of at least 2"):
        run_of(source, batch_size=1)


def test_a_failure_during_training_names_the_users_line(run_of, tmp_path):
    run = run_of(
        ODD.replace("        x = self.gru", "        assert len(x) < 9\n        x = self.gru")
    )
    with pytest.raises(InputError, match=r"mine\.py, line 15 with AssertionError"):
        train_into_store([run], lambda _: DATA, RunStore(tmp_path / "runs"), open_device("cpu"))


def test_a_process_that_outlives_an_edit_builds_the_code_of_the_run(run_of):
    before = run_of(PLAIN).spec
    weights = first_state(before, DATA.description).weights
    stale = {name: sys.modules[name] for name in ("mine", "mine_too")}
    Path("mine_too.py").write_text("from torch.nn import Tanh as activation\n")
    after = run_of().spec
    sys.modules.update(stale)
    assert isinstance(network_with(weights, after, DATA.description)[2], torch.nn.Tanh)


def test_the_width_may_have_another_name(run_of):
    source = PLAIN.replace("(width, inputs,", "(inputs, width,").replace("width", "units")
    assert run_of(source).spec.widths == (20,)


@pytest.mark.parametrize(
    ("source", "shape", "message"),
    [
        (PLAIN, {"family": "nowhere:build"}, "No module named 'nowhere'. Mend that"),
        (PLAIN, {"family": "mine:make"}, "has no attribute 'make'"),
        (PLAIN, {"depth": 2}, "unexpected keyword argument 'depth'"),
        ("def build(width, depth): pass", {}, "the `depth` and `arguments` that the study gives"),
        (PLAIN, {"budget": 51}, "The smallest that works is 52."),
        ("def build(:", {}, "SyntaxError"),
        ("raise SystemExit(2)", {}, "line 3 with SystemExit"),
        ("def build(width): pass", {}, "returns NoneType"),
        ("def build(width): return nn.Linear(45, width)", {}, r"batch of shape \(3, 3, 15\)"),
        (PLAIN.replace("width, outputs))", "width, 2))"), {}, r"gives shape \(3, 2\) for 3"),
        (PLAIN.replace("    hidden", "    width = 2\n    hidden"), {}, "Let it grow"),
        (PLAIN.replace("    hidden", "    torch.manual_seed(0)\n    hidden"), {}, "every seed"),
        (net("self.more = [nn.Linear(width, width)]", "self.more[0](h)"), {}, "“more”.*ModuleList"),
        (net("self.more = {'a': nn.PReLU()}", "self.more['a'](h)"), {}, "“more”.*ModuleList"),
        (net("self.gain = torch.ones(1, requires_grad=True)", "self.gain * h"), {}, "“gain”"),
        (net(hidden="nn.LayerNorm(h.shape[1])(h)"), {}, "Make every layer in `__init__`"),
        (net(hidden="h if self.training else exit(0)"), {}, "SystemExit"),
    ],
)
def test_a_model_that_cannot_work_is_refused_with_its_name(run_of, source, shape, message):
    with pytest.raises(InputError, match=f"architectures.net cannot be used: .*{message}"):
        run_of(source, **shape)


def plan_of(**settings):
    model = {"net": {"family": "mine:build", "budget": 1000}}
    return plan_on(SEQUENCES, model, **{"seeds": 1, "training": {"epochs": 2}} | settings)


@pytest.mark.parametrize(
    ("source", "doubts"),
    [
        (net(), {}),
        (net(end=".log_softmax(1)"), {}),
        (net(hidden="h + torch.zeros(1, requires_grad=True)"), {}),
        (
            net("self.b = nn.PReLU()", "self.b(h) if torch.rand(1) < 0.5 and self.training else h"),
            {},
        ),
        (net("self.b = nn.PReLU()"), {}),
        (net("self.g = nn.Parameter(torch.empty(width).uniform_())", "h * self.g"), {}),
        (net(hidden="nn.functional.dropout(h, training=self.training)"), {}),
        (net(hidden="h + torch.randn_like(h)"), {"random_outputs": "one draw"}),
        (net(hidden="h + 2e-5 * torch.randn_like(h)"), {"random_outputs": "one draw"}),
        (net("self.b = nn.Linear(width, width); self.last.weight.data.zero_()", "self.b(h)"), {}),
        (net("self.b = nn.PReLU()", "checkpoint(self.b, h, use_reentrant=True)") + CHECKPOINT, {}),
        (
            net(
                "self.sd = nn.Parameter(torch.ones(1, 9))",
                "h + Normal(0, self.sd).entropy().mean()",
            )
            + NORMAL,
            {},
        ),
        (net(hidden="h + B") + "B = torch.randn(1)", {"unseeded_model": "no seed fixes"}),
    ],
)
def test_an_unusual_model_is_accepted(run_of, source, doubts):
    run_of(source)
    (arm,) = plan_of().arms
    found = dict(arm.network.doubts)
    del sys.modules["mine"]  # as in the process of a job, which must accept it
    first_state(arm.spec, DATA.description)
    assert found.keys() == doubts.keys()
    assert all(words in found[kind] for kind, words in doubts.items())


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (net("self.spare = nn.Linear(10, 10)"), "“spare” in mine.py, line 8 .* 110 of its 995"),
        (
            net("self.b = nn.LSTM(1, width, 2, batch_first=True)", "self.b(h[..., None])[1][0][0]"),
            "never uses “b.weight_ih_l1”",
        ),
        (net(end=".sigmoid()[:, :3]"), "a sigmoid in mine.py, line 12"),
        (net(end=" if self.training else self.last(h).softmax(1)"), "a softmax"),
        (net(end=".relu().log_softmax(1)"), "a ReLU"),
        (PLAIN.replace("outputs))", "outputs), nn.GELU(), nn.Dropout())"), "a GELU"),
        (net(end=".log_softmax(1).exp()"), "a softmax in mine.py, line 12"),
        (PLAIN.replace("outputs))", "outputs), nn.Softmax(1))"), "a softmax in mine.py, line 8"),
        (net("self.b = nn.LSTM(width, width)", "self.b(h)[0]"), "along the batch .* line 12"),
        (net().replace("(1)).relu", "(1) - x.mean()).relu"), "along the batch .* line 11"),
        (net(hidden="nn.functional.dropout(h)"), "dropout in mine.py, line 12 even when"),
        (net("self.b = [nn.Dropout()]", "self.b[0](h)"), "dropout in mine.py, line 12 even when"),
        (net("self.g = nn.Parameter(torch.empty(width))", "h * self.g"), "“g” in mine.py, line 8"),
        (net("self.g = nn.Parameter(torch.Tensor(width))", "h * self.g"), "never fills “g”"),
        (
            net("pass\n    def training_step(self, batch): ..."),
            "`training_step` in mine.py, line 9, .* trained on cross-entropy",
        ),
    ],
)
def test_a_model_that_would_spoil_the_comparison_is_refused_with_its_line(run_of, source, words):
    with pytest.raises(InputError, match=words):
        run_of(source)
    assert not torch.are_deterministic_algorithms_enabled()


@pytest.mark.parametrize(
    "source",
    [
        "import sys\nsys.path.insert(0, 'lib')\nfrom blocks import build",
        "import runpy\nbuild = runpy.run_path('lib/blocks.py')['build']",
        "def build(width, inputs, outputs):\n    import sys\n    sys.path.append('lib')\n"
        "    import blocks\n    return blocks.build(width, inputs, outputs)",
    ],
)
def test_a_helper_on_a_path_that_the_model_adds_is_part_of_its_code(
    run_of, source, tmp_path, monkeypatch
):
    def as_in_a_new_process():
        sys.path[:] = [entry for entry in sys.path if entry != "lib"]
        for name in ("mine", "blocks"):
            sys.modules.pop(name, None)

    Path("lib").mkdir()
    Path("lib/blocks.py").write_text(HEAD + net())
    first = run_of(source)
    as_in_a_new_process()
    weights = first_state(first.spec, DATA.description).weights
    as_in_a_new_process()
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir(tmp_path.parent)
        assert (
            network_with(weights, first.spec, DATA.description, tmp_path).first.out_features == 20
        )
    Path("lib/blocks.py").write_text(HEAD + net(hidden="h.tanh()"))
    assert run_of().id != first.id


def test_a_model_that_exits_during_training_fails_with_its_line(run_of, tmp_path):
    run = run_of(net(hidden="h if len(x) != 64 else exit(0)"), batch_size=64)
    store = RunStore(tmp_path / "runs")
    with pytest.raises(InputError, match=r"mine\.py, line 12 with SystemExit"):
        train_into_store([run], lambda _: DATA, store, open_device("cpu"))
    assert not store.has(run.id)


def test_a_file_that_is_saved_during_the_fit_is_fitted_again(run_of):
    wider = HEAD + PLAIN.replace("    hidden", "    width *= 4\n    hidden")
    during = run_of(f"{PLAIN}\nopen('mine.py', 'w').write({wider!r})")
    del sys.modules["mine"]  # as in the process of a job
    with pytest.raises(InputError, match="no longer the code of this run"):
        first_state(during.spec, DATA.description)
    after = run_of().spec
    weights = first_state(after, DATA.description).weights
    assert (after.widths, after.size.parameters) == ((5,), sum(w.size for w in weights.values()))


@pytest.mark.parametrize(
    ("old", "new"),
    [("ReLU()", "GELU()"), ("ReLU()", "PReLU()"), ("Dropout(0.1)", "Dropout(0.2)")],
)
def test_runs_of_the_network_that_a_library_built_before_are_never_mixed_in(
    run_of, tmp_path, old, new
):
    def install(source):
        library.write_text(
            "from torch import nn\n"
            "deep = lambda n: (m for _ in range(12) for m in (nn.Linear(n, n), nn.Tanh()))\n"
            f"activation = lambda width: nn.Sequential({source})"
        )
        sys.modules.pop("library", None)

    library, layers = Path("site-packages/library.py"), "nn.ReLU(), nn.Dropout(0.1), *deep(width)"
    library.parent.mkdir()
    sys.path.append(str(library.parent.absolute()))
    store, is_users = RunStore(tmp_path / "runs"), user_code.is_users
    with (
        patch.object(user_code, "is_users", lambda f: is_users(f) and f.stem != "library"),
        patch.object(sys, "dont_write_bytecode", True),
        patch.object(trial, "_obstacles", lambda *_: UNTRIED),  # Twelve layers make that slow.
    ):
        install(layers)
        run_of(PLAIN.replace("mine_too", "library").replace("activation()", "activation(width)"))
        before = plan_of(seeds=2)
        train_into_store(before.runs[:1], lambda _: DATA, store, open_device("cpu"))
        install(f"{layers}, nn.Identity()")
        assert len(find_backlog(plan_of(seeds=2), store).missing) == 1

        install(layers.replace(old, new))
        for settings in ({"seeds": 2}, {"training": {"epochs": 3}}):
            with pytest.raises(InputError, match=f"another network than .* {before.runs[0].id}"):
                find_backlog(plan_of(**settings), store)
        with pytest.raises(InputError, match="builds another network than that of this run"):
            train_into_store(before.runs[1:], lambda _: DATA, store, open_device("cpu"))
        Path("mine.py").write_text(Path("mine.py").read_text() + "VERSION = 2")
        assert len(find_backlog(plan_of(seeds=2), store).missing) == 2
    del sys.modules["library"]


@pytest.mark.parametrize(("second", "within"), [("second_width", True), ("second_width=9", False)])
def test_a_second_width_makes_up_what_a_whole_width_leaves_unless_it_has_a_default(
    run_of, second, within
):
    source = f"""
def build(width, inputs, outputs, {second}):
    sizes = inputs, width, width, second_width, outputs
    return nn.Sequential(nn.Flatten(), *map(nn.Linear, sizes, sizes[1:]))
"""
    specs = {budget: run_of(source, budget=budget).spec for budget in (700, 1000, 1200)}
    assert all(abs(s.size.parameters / budget - 1) < 0.01 for budget, s in specs.items()) == within
    assert {len(spec.widths) for spec in specs.values()} == {1 + within}
