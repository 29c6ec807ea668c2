"""The `parambudget` command: its arguments, and which function each subcommand calls."""

import argparse
import math
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

from parambudget import __version__
from parambudget.store.inventory import take_inventory
from parambudget.system.errors import InputError, plain_errors
from parambudget.system.files import write_atomically
from parambudget.system.layout import DEFAULT_STUDY, MANUAL, PROJECT, RESULTS, WORKFLOW
from parambudget.system.processes import on_being_stopped
from parambudget.system.text import visible

_SCORE_COLUMNS = ("architecture", "seed", "split", "dataset", "condition")

_TABLE_SUFFIXES = {".csv", ".tsv", ".gz", ".parquet", ".xlsx", ".xls", ".arff", ".jsonl", ".npz"}
_OWN_FLAGS = ("--cores", "--target", "-h", "--help")
_FLAGS_WITH_STUDIES = {"--configfile", "--configfiles"}
_FLAGS_WITH_YAML = {*_FLAGS_WITH_STUDIES, "--profile", "--workflow-profile"}
_FLAGS_THAT_SET_CORES = {"--cores", "-c", "--jobs", "-j", "--profile", "--executor", "-e"}

_FILES = {
    Path("Snakefile"): WORKFLOW / "starter/Snakefile",
    DEFAULT_STUDY: WORKFLOW / "starter/config.yaml",
    **{
        Path(n, "config.yaml"): PROJECT / n / "config.yaml"
        for n in ("config/slurm", "profiles/default")
    },
}
# Snakemake looks for these last, so a new Snakefile would hide them.
_OTHER_SNAKEFILES = (Path("snakefile"), Path("workflow/Snakefile"), Path("workflow/snakefile"))


def main(arguments: Sequence[str] | None = None) -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Ends `parambudget runs | head` quietly.
    own, flags = _split(sys.argv[1:] if arguments is None else list(arguments))
    options = command_parser().parse_args(own)
    with plain_errors():
        if options.command == "init":
            print("Wrote", ", ".join(map(str, write_starter())))
            print(f"Run the study in {DEFAULT_STUDY} with: parambudget run")
        elif options.command == "run":
            _run(_studies(options.study, options.target), options.cores, flags)
        elif options.command == "plan":
            _plan(options.study, options.cores, options.full)
        elif options.command == "compare":
            _compare(options)
        else:
            from parambudget.cli.pruning import prune, show_runs

            if options.command == "runs":
                show_runs(take_inventory(options.results))
            else:
                prune(options.results, options.yes)


def _split(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Split off Snakemake's arguments, which begin at the first flag that `run` does not have."""
    if arguments[:1] != ["run"]:
        return arguments, []
    for position, word in enumerate(arguments):
        if word.startswith("-") and word.partition("=")[0] not in _OWN_FLAGS:
            return arguments[:position], arguments[position:]
    return arguments, []


def command_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="parambudget",
        description="Compare network shapes at equal parameter counts, or scores from elsewhere.",
        epilog=f"The manual:       {MANUAL}\nExample studies:  {PROJECT / 'config'}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")

    command("init", "write a first study with its data, workflow and profiles into this folder")
    plan = command("plan", "show a study's widths, runs and expected time")
    run = command("run", "run a study with one progress bar, and show its answer")
    run.epilog = "Any further flags, such as --dry-run or --profile config/slurm, go to Snakemake."
    for of_a_study in (plan, run):
        of_a_study.add_argument(
            "study",
            type=Path,
            nargs="*",
            help=f"its YAML file, and any files of overrides; default: {DEFAULT_STUDY}",
        )
    run.add_argument(
        "--target",
        metavar="COLUMN",
        help="the column to predict, if a table stands in place of the study; a study of a few "
        "depths is then written and run",
    )
    run.add_argument(
        "--cores",
        type=_checked_cores,
        help="how many cores to use; default: all, except on a cluster",
    )
    plan.add_argument(
        "--cores", type=_cores, default="all", help="how many cores to plan for; default: all"
    )
    plan.add_argument("--full", action="store_true", help="show everything, not just one screen")
    _add_compare_options(command("compare", "give verdicts on scores that were made elsewhere"))
    runs = command("runs", "list the stored runs and check their files")
    prune = command("prune", "show the runs and the decoded data that no study uses")
    prune.add_argument("--yes", action="store_true", help="remove them too")
    for of_store in (runs, prune):
        of_store.add_argument(
            "--results",
            type=Path,
            default=RESULTS,
            help="the folder of results; default: %(default)s",
        )
    return parser


def _add_compare_options(compare: argparse.ArgumentParser) -> None:
    add = compare.add_argument
    add("scores", type=Path, help="a table with a row for each run, or a column for each model")
    add(
        "--metric",
        required=True,
        action="append",
        metavar="COLUMN",
        help="the column of scores; of several, each dataset takes the first that it has values of",
    )
    add(
        "--out",
        type=Path,
        default=Path("comparison"),
        metavar="FOLDER",
        help="where to write; default: %(default)s",
    )
    for column in _SCORE_COLUMNS:
        add(
            f"--{column}",
            metavar="COLUMN",
            help=f"the column of {column}s, if it has no usual name",
        )
    add(
        "--shared",
        action="store_true",
        help="leave out failed runs, and compare each pair on what both have",
    )
    add(
        "--margin",
        type=_positive,
        help="the largest difference that does not matter, in the scores' units",
    )
    add(
        "--test-share",
        type=_share,
        metavar="SHARE",
        help="the share that each split tests on, such as 0.2; required with splits",
    )
    direction = compare.add_mutually_exclusive_group()
    for flag, is_higher in (("--lower-is-better", False), ("--higher-is-better", True)):
        direction.add_argument(
            flag,
            dest="higher_is_better",
            action="store_const",
            const=is_higher,
            help="the metric's direction, if it has no usual name",
        )


def _positive(text: str) -> float:
    with suppress(ValueError, ZeroDivisionError):
        if 0 < (number := float(Fraction(text))) < math.inf:
            return number
    raise argparse.ArgumentTypeError("write a number above 0, such as 0.005")


def _share(text: str) -> float:
    with suppress(argparse.ArgumentTypeError):
        if (share := _positive(text.removesuffix("%")) / (100 if "%" in text else 1)) < 1:
            return share
    raise argparse.ArgumentTypeError("write a share between 0 and 1, such as 0.2, 20% or 1/5")


def _compare(options: argparse.Namespace) -> None:
    from parambudget.cli.compare import compare
    from parambudget.cli.scores import Request

    columns = {name: getattr(options, name) for name in _SCORE_COLUMNS}
    request = Request(
        options.scores,
        tuple(options.metric),
        columns,
        options.test_share,
        options.higher_is_better,
        options.shared,
    )
    print(*map(visible, compare(request, options.margin, options.out)), sep="\n\n")


def _cores(text: str) -> int:
    """Read --cores, capped at the machine's, since more would make nothing faster."""
    present = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if text == "all":
        return present
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("write a number from 1, or `all`")
    return min(int(text), present)


def _checked_cores(text: str) -> str:
    """Check --cores, but leave it as typed for Snakemake."""
    _cores(text)
    return text


def _plan(files: Sequence[Path], cores: int, is_full: bool) -> None:
    # Time the runs on one thread, as a job has. NumPy reads these variables when it is imported.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    from parambudget.cli.forecast import forecast

    if not files:
        _name_the_default_study()
    for number, paragraph in enumerate(forecast(files, cores, is_full)):
        print(visible(f"\n{paragraph}" if number else paragraph), flush=True)


def _name_the_default_study() -> None:
    if not DEFAULT_STUDY.exists():
        print(
            f"No study was named, and there is no {DEFAULT_STUDY}. This is the paper's, on MNIST."
        )


def _studies(files: Sequence[Path], target: str | None) -> Sequence[Path]:
    if target is None:
        if files and files[0].suffix.lower() in _TABLE_SUFFIXES:
            raise InputError(f"{files[0]} is a table. Name the column to predict with --target.")
        return files
    if not files or files[0].suffix.lower() in (".yaml", ".yml"):
        raise InputError("--target needs a table: parambudget run houses.csv --target price")
    from parambudget.cli.table_study import study_for

    return [study_for(files[0], target), *files[1:]]


def _run(files: Sequence[Path], cores: str | None, flags: list[str]) -> None:
    from parambudget.cli.running import run_study
    from parambudget.study.reading import require_readable

    studies = [*files, *_config_files(flags)]
    require_readable(studies)
    for flag, word in pairwise([*flags, ""]):
        if flag.partition("=")[0] == "--target":
            raise InputError("write --target before Snakemake's flags.")
        if not files and word.endswith((".yaml", ".yml")) and flag not in _FLAGS_WITH_YAML:
            raise InputError(f"name the study before Snakemake's flags: parambudget run {word} ...")
    if not studies:
        _name_the_default_study()
    if not cores and _FLAGS_THAT_SET_CORES.isdisjoint(flag.partition("=")[0] for flag in flags):
        cores = "all"
    on_being_stopped(signal.default_int_handler)  # Any stop then ends the jobs too.
    if cores:
        flags = ["--cores", cores, *flags]
    if text := run_study(files, flags).text:
        print(f"\n{text}")


def _config_files(flags: list[str]) -> Iterator[Path]:
    """The studies among Snakemake's flags, which it would open before we can check them."""
    flag = ""
    for word in flags:
        if word.startswith("-"):
            flag, _, word = word.partition("=")
        if word and flag in _FLAGS_WITH_STUDIES:
            yield Path(word)


def write_starter() -> list[Path]:
    """Write a first study and its workflow here. Refuse to replace a file that differs."""
    contents = {path: source.read_bytes() for path, source in _FILES.items()}
    contents[Path("digits.csv")] = _digits()
    for path in (*contents, *_OTHER_SNAKEFILES):
        if os.path.lexists(path) and not (
            path.is_file() and path.read_bytes() in contents.values()
        ):
            raise InputError(
                f"{path} is already here, so nothing was written. Start in an empty folder, or add "
                f"parambudget to your workflow as {MANUAL / 'install.md'} shows."
            )
    for path, content in contents.items():
        write_atomically(path, content)
    return list(contents)


def _digits() -> bytes:
    from sklearn.datasets import load_digits

    table = load_digits(as_frame=True).frame.astype(int).rename(columns={"target": "digit"})
    return str(table.to_csv(index=False)).encode()
