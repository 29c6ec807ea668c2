import re

import pytest

from parambudget.claims.paper import stated
from parambudget.study.conditions import conditions
from parambudget.study.datasets import Mnist1d, SparseParity
from parambudget.study.model import Analysis, Margins, Vary
from parambudget.study.reading import read_study, write_mapping, write_study
from parambudget.study.training import Training
from parambudget.system.errors import InputError
from tests.samples import CHECKOUT

PAPER = CHECKOUT / "config/config.yaml"
REPLICATION = CHECKOUT / "config/studies/replication.yaml"
MINIMAL = "name: s\narchitectures:\n  a: [4]\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **overrides):
        path = tmp_path / "my.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_study([path], overrides)

    return read


def test_the_default_study_is_the_papers():
    study = read_study([PAPER], {})
    assert study.architectures == stated.WIDTHS
    assert (study.seeds, study.training) == ((0, 1, 2), stated.TRAINING)


def test_omitted_keys_take_the_papers_training_and_no_claims(read):
    study = read(MINIMAL)
    assert (study.training, study.claims, study.dataset) == (stated.TRAINING, (), "mnist")


@pytest.mark.parametrize("spelling", ["1e-3", "1E-3", "0.001", ".001", "1.0e-3", "'1e-3'"])
def test_a_number_may_be_spelled_in_any_way(read, spelling):
    study = read(f"{MINIMAL}training:\n  learning_rate: {spelling}\n")
    assert study.training.learning_rate == 0.001


def test_all_mistakes_are_reported_at_once_with_their_lines(read):
    text = (
        "name: s\n"
        "architectures:\n"
        "  a: [4, 0]\n"
        "  b: [4]\n"
        "  b: [5]\n"
        "seeds: [1, 1]\n"
        "training:\n"
        "  epocs: 3\n"
        "  batch_size: many\n"
    )
    with pytest.raises(InputError) as raised:
        read(text)
    assert [line.split("my.yaml, ")[1] for line in str(raised.value).splitlines()[1:-1]] == [
        "line 5: architectures.b: is repeated; keep one of them",
        "line 3: architectures.a, item 2: is '0'; write at least 1",
        "line 6: seeds: repeats 1; list each only once",
        "line 9: training.batch_size: is 'many'; write a whole number",
        "line 8: training.epocs: unknown key; the nearest known one is `epochs`",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("seeds: 0", "seeds: write a count from 1 to 10,000"),
        ("seeds:", "seeds: write a count"),
        ("seeds: true", "seeds: write a count"),
        ("seeds: 1000000000000", "seeds: write a count"),
        ("seeds: []", "seeds: is empty"),
        ("seeds: [-1]", "seeds, item 1: is '-1'; write at least 0"),
        ("epochs: 3", "it belongs under `training:`"),
        ("training: {seeds: 3}", "it belongs at the top level"),
        ("training: {lr: 3}", "nearest known one is `learning_rate`"),
        ("training: {epochs: 2.5}", "write a whole number"),
        ("training: {epochs: yes}", "write a whole number"),
        ("training: {learning_rate: nan}", "write a finite number"),
        ("training: {learning_rate: 0}", "write a number above 0"),
        ("training: {init: xavier}", "write 'pytorch' or 'he_uniform'"),
        ("training: adam", "write indented `key: value` lines"),
        ("dataset: cifar", "'cifar' is no known name; write mnist, fashion_mnist, mnist1d"),
        ("dataset: {folder: x}", "dataset.path: is missing"),
        ("claims: [papers]", "write 'tutorial' or 'paper'"),
        ("vary: {init: [pytorch, xavier]}", "vary.init, item 2: is 'xavier'; write 'pytorch' or"),
        ("vary: {learning_rate: [1e-3, 0.001]}", "repeats 0.001"),
        ("vary: {init: []}", "vary.init: is empty"),
        ("vary: {learnig_rate: [1]}", "nearest known one is `learning_rate`"),
        ("vary: {seeds: [1, 2]}", "it belongs at the top level"),
        ("vary: {training: {epochs: [1]}}", "list the settings directly under `vary:`"),
        ("training: {epochs: [1, 2]}", "a whole number, or move the list under `vary:`"),
        ("vary: [init]", "write indented `key: value` lines"),
        (f"vary: {{epochs: {[*range(1, 52)]}}}", "makes 51 conditions"),
        ("analysis: {threshold: 90}", "a percentage with its sign, such as 90%"),
        ("analysis: {margins: {gap: 0.2}}", "such as 0.005, or a percentage"),
        ("analysis: {margins: {gap: 0}}", "write a fraction from 0.000001"),
        ("analysis: {gap: 0.002}", "it belongs under `analysis.margins:`"),
        ("analysis: {primary: loss}", "primary: is 'loss'; write 'test_accuracy', "),
        ("tutorial: {depths: [40]}", "write at most 16"),
        ("tutorial: {probability: 1}", "write a number below 1"),
        ("  b: {depth: 2}", "architectures.b.budget: is missing; add it here, or under `vary:`"),
        ("  b: {dept: 2, budget: 9}", "nearest known one is `depth`"),
        ("  b: {depth: 1, budget: 9, first_width: 3}", "leaves no layer to fit"),
        ("  b: {depth: 2, budget: 9, taper: 2}", "architectures.b.taper: is '2'; write at most 1"),
        ("vary: {budget: [1k, 2k]}", "changes no architecture"),
        ("training: {momentum: 0.9}", "applies to sgd only"),
        ("training: {dropout: 1}", "write a number below 1"),
        ("tuning: {learning_rate: 0.1}", "list at least two values"),
        ("tuning: {learning_rate: [1, 2]}\nvary: {learning_rate: [1, 2]}", "keep one of them"),
        ("dataset: {path: a.csv, group: g, time: t}", "dataset.time: cannot go with `group`"),
        ("dataset: {path: a.csv, encoding: klingon}", "such as utf-8 or cp1252"),
        ("dataset: {name: mnist, seed: 1}", "mnist has no settings"),
        ("dataset: {name: hierarchy, dificulty: 2}", "nearest known one is `difficulty`"),
        ("dataset: {name: hierarchy, difficulty: 2}", "has only 256 different inputs"),
        ("dataset: {name: sparse_parity, difficulty: 31}", "above its 30 bits"),
        ("dataset: {path: a.npz, axes: [height, channels, width]}", "first or last"),
        ("inside: [cka]", "write 'gradients', 'units', 'similarity', 'regions',"),
        ("  b: {family: rnn, budget: 9}", "b.family: 'rnn' is no family; write mlp, cnn"),
        ("  b: {family: models.py, budget: 9}", "such as my_models:build"),
        ("  b: {family: cnn, depth: 2, budget: 9, heads: 2}", "b.heads: applies to a transformer"),
        ("  b: {family: transformer, depth: 2, budget: 9, taper: 1}", "to an MLP or a CNN only"),
        (
            "  b: {family: transformer, depth: 2, budget: 9, dropout: 0}",
            "write it as `training: {dropout: …}`",
        ),
        ("  b: 4", "architectures.b: is '4'; write a list in brackets"),
        ("  b: []", "architectures.b: is empty"),
        ("  b: {widths: [4], depth: 1}", "b.depth: cannot go with `widths`"),
        ("  b: {widths: [4], training: {dropuot: 0}}", "the nearest known one is `dropout`"),
        ("  b: {widths: [4], training: {dropout: [0, 0.1]}}", "move the list under `tuning:`"),
        ("  b: {widths: [4], training: {subset: 9}}", "b.training.subset: changes the data"),
        ("  b: {widths: [4], training: {momentum: 0.9}}", "b.training.momentum: applies to sgd"),
        ("  b: {widths: [4], training: {dropout: 0}}\nvary: {dropout: 0.1}", "also under `vary`"),
        ("  b: {widths: [4], tuning: {warmup: [0, 1]}}\nvary: {warmup: 0}", "also under `vary`"),
        ("  b: {widths: [4], tuning: {trials: 3}}", "b.tuning: has nothing to choose from"),
        (
            "  b: {widths: [4], tuning: {arguments: {a: [1, 2]}}}",
            "to your own model or an estimator only",
        ),
        ("  b: {depth: 1, budget: 9, arguments: {a: 1}}", "b.arguments: applies to your own"),
        ("  b: {family: m:f, budget: 9, arguments: {width: 1}}", "passed by parambudget itself"),
        ("  b: {family: m:f, budget: 9, arguments: {a: {b: 1}}}", "arguments.a: write a number"),
        ("tuning: {random_labels: [0, 1]}", "tuning.random_labels: changes the data"),
        ("tuning: {trials: 3}", "tuning: leaves no choice"),
        (f"tuning: {{epochs: {[*range(1, 41)]}, patience: {[*range(1, 41)]}}}", "set `trials`"),
        (
            "training: {validation_share: 0.1}\ntuning: {epochs: [1, 2], validation_share: 0.3}",
            "tuning.validation_share: unknown key here; it belongs under `training:`",
        ),
        ("dataset: {path: a, shape: [4], scaling: quantile}", "cannot go with `shape`"),
        ('  "": [4]', "a name of visible characters"),
        ("  b: [4", "Mend the YAML"),
    ],
)
def test_a_mistake_names_its_place_and_remedy(read, line, message):
    with pytest.raises(InputError, match=rf"my\.yaml, line \d.*{re.escape(message)}"):
        read(f"{MINIMAL}{line}\n")


@pytest.mark.parametrize(
    "name",
    [
        "..",
        "../x",
        "/tmp/x",
        "a/b",
        "a\\b",
        "runs",
        "Runs",
        "runs.",
        "_data",
        ".x",
        "{x}",
        "",
        "a\n",
    ],
)
def test_a_name_cannot_leave_results_or_enter_the_store(read, name):
    with pytest.raises(InputError, match="--config: name: "):
        read(MINIMAL, name=name)


def test_names_stay_the_text_that_was_typed(read, tmp_path):
    names = ["no", "010", "1.10", "1e3", "null", "2026-01-01", "très <b>large</b> & $x$"]
    study = read("name: 2026\narchitectures:\n" + "".join(f"  {n}: [4]\n" for n in names))
    assert (study.name, list(study.architectures)) == ("2026", names)
    write_study(study, tmp_path / "written.yaml")
    assert read_study([tmp_path / "written.yaml"], {}) == study


def test_a_file_saved_on_windows_reads_the_same(read):
    windows = b"\xef\xbb\xbf" + PAPER.read_bytes().replace(b"\n", b"\r\n")
    assert read(windows) == read_study([PAPER], {})


def test_anchors_and_merge_keys_work(read):
    study = read("name: s\narchitectures:\n  <<: {a: &w [4], b: [5]}\n  b: *w\n")
    assert study.architectures == {"a": (4,), "b": (4,)}


def test_overrides_merge_settings_but_replace_architectures():
    overrides = {"seeds": 5, "training": {"epochs": "2"}, "architectures": {"mine": ["7"]}}
    study = read_study([PAPER], overrides)
    assert study.architectures == {"mine": (7,)}
    assert (study.seeds, study.training) == ((0, 1, 2, 3, 4), Training(epochs=2))


@pytest.mark.parametrize("spelling", ["0.0007", "7e-4", "0.07%", "0.07 %", "'.07%'"])
def test_a_share_is_a_fraction_or_a_percentage(read, spelling):
    study = read(f"{MINIMAL}analysis:\n  margins:\n    gap: {spelling}\n")
    assert study.analysis.margins.gap == 0.0007


def test_conditions_are_every_combination_whatever_the_order_of_keys(read, tmp_path):
    vary = "vary:\n  init: [he_uniform, PyTorch]\n  learning_rate: [1e-2, 1e-5]\n"
    study = read(f"{MINIMAL}training: {{epochs: 2, init: pytorch}}\n{vary}")
    assert [(c.name, c.study.training) for c in conditions(study)] == [
        (f"learning_rate={rate}, init={init}", Training(epochs=2, learning_rate=rate, init=init))
        for rate in (0.01, 1e-5)
        for init in ("he_uniform", "pytorch")
    ]
    write_study(study, tmp_path / "written.yaml")
    assert read_study([tmp_path / "written.yaml"], {}) == study


def test_every_training_setting_can_be_varied():
    assert set(Vary.model_fields) == {*Training.model_fields, "budget", "count", "difficulty"}


def test_the_replication_is_the_paper_with_thirty_seeds_and_both_initialisations():
    study = read_study([REPLICATION], {})
    assert (study.architectures, study.training) == (stated.WIDTHS, stated.TRAINING)
    assert (len(study.seeds), study.analysis) == (30, Analysis())
    assert [c.name for c in conditions(study)] == ["init=pytorch", "init=he_uniform"]


@pytest.mark.parametrize(
    ("text", "dataset"),
    [
        ("Fashion-MNIST", "fashion_mnist"),
        ("{name: MNIST}", "mnist"),
        ("MNIST-1D", Mnist1d()),
        ("{name: sparse_parity, train_examples: 20k}", SparseParity(train_examples=20_000)),
    ],
)
def test_a_dataset_may_be_spelled_as_its_authors_do(read, text, dataset):
    assert read(f"{MINIMAL}dataset: {text}\n").dataset == dataset


@pytest.mark.parametrize("text", ["my.models:build", "my.models.build", "./my/models.py:build"])
def test_an_import_path_has_one_meaning_in_each_spelling(read, text):
    study = read(f"{MINIMAL}  b: {{family: {text}, budget: 9}}\n")
    assert study.architectures["b"].family == "my.models:build"


@pytest.mark.parametrize(
    "path", sorted(CHECKOUT.glob("config/studies/*.yaml")), ids=lambda p: p.stem
)
def test_a_shipped_study_is_the_same_after_it_was_written_out(path, tmp_path):
    write_study(read_study([path], {}), tmp_path / "config.yaml")
    assert read_study([tmp_path / "config.yaml"], {}) == read_study([path], {})


def test_overrides_merge_margins_but_replace_what_is_varied(read):
    text = f"{MINIMAL}vary: {{epochs: [1, 2]}}\nanalysis: {{margins: {{gap: 1%}}}}\n"
    study = read(text, vary={"init": "pytorch"}, analysis={"margins": {"test_accuracy": 0.02}})
    assert study.vary == Vary(init=["pytorch"])
    assert study.analysis.margins == Margins(gap=0.01, test_accuracy=0.02)


@pytest.mark.parametrize(
    "text",
    [
        "repeat_all: 3",
        "training: {clipping: 5}",
        "dataset: {path: a, share: 1}",
        "training: {labels: 2}",
    ],
)
def test_no_unrelated_key_is_suggested(read, text):
    with pytest.raises(InputError, match=r"unknown key; remove it\. Those known here are"):
        read(MINIMAL + text)


def test_null_on_the_command_line_switches_a_setting_off(read):
    text = f"{MINIMAL}tuning: {{learning_rate: [1, 2]}}\nvary: {{epochs: [1, 2]}}\ninside: units"
    text += "\ntraining: {subset: 9}"
    study = read(text, tuning="null", vary="~", inside="null", training={"subset": "null"})
    assert study == read(MINIMAL)
    assert read(MINIMAL, name="null").name == "null"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("training:\n\u00a0\u00a0epochs: 3", r"line 5: it has a no-break space \(U\+00A0\)"),
        ("seeds:\u20033\nname: t", r"line 4: it has .* em space"),
        ("seeds\u00a0: 3", "line 4: it has a no-break space"),
        ("see\u200bds: 3", "line 4: it has a zero width space"),
        ("  a\u00a0b: [0] # \u200b", "architectures.a\u00a0b, item 1: is '0'"),
        (
            "vary: &loop\n  epochs: *loop",
            "line 4: vary.epochs is an alias of a value that holds it",
        ),
        ("seeds: &loop [1, *loop]", "is an alias of a value that holds it"),
        ("vary: &loop {<<: *loop}", "is an alias of a value that holds it"),
        ("training: {<<: 3}", "`<<` takes an alias"),
        ("[a]: 3", "a key is in brackets"),
        ("seeds: " + "[" * 5000, "nests its values too deeply"),
        (
            "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9)),
            "over 100,000 values",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_pasted_characters_and_odd_yaml_get_one_message(read, text, message):
    with pytest.raises(InputError, match=message):
        read(MINIMAL + text)


def test_arguments_have_the_types_that_they_are_written_in_and_settings_survive_saving(
    read, tmp_path
):
    arguments = "{a: 3, b: 1e-3, c: False, d: null, e: tanh, f: [1, 2.0], g: 007}"
    own = f"{{family: m:f, budget: 9, arguments: {arguments}, training: {{patience: null}}}}"
    study = read(f"{MINIMAL}  b: {own}\ntraining: {{patience: 3}}\ntuning: {{epochs: [1, 2]}}")
    write_study(study, tmp_path / "written.yaml")
    for each in (study, read_study([tmp_path / "written.yaml"], {})):
        values = list(each.architectures["b"].arguments.values())
        assert repr(values) == "[3, 0.001, False, None, 'tanh', (1, 2.0), '007']"
        assert (each.values("patience"), each.values("epochs")) == ((3, None), (1, 2))


def test_a_dictionary_loses_no_key_and_may_not_hold_itself(tmp_path):
    study = {"name": "a", "architectures": {1: [4], "1": [5]}}
    with pytest.raises(InputError, match=r"architectures\.1: is repeated"):
        write_mapping(study, tmp_path / "study.yaml")
    study["architectures"] = study
    with pytest.raises(InputError, match="holds itself"):
        write_mapping(study, tmp_path / "study.yaml")
