"""Fitting a user's model to its budget, without doing so again while its code is unchanged."""

from contextlib import suppress
from pathlib import Path

from parambudget.data.source import DataSource
from parambudget.errors import InputError
from parambudget.families.request import Fit, Request
from parambudget.families.spec import Model
from parambudget.files import value_checksum, write_atomically
from parambudget.layout import CACHE, PACKAGE
from parambudget.planning.fingerprint import code_checksum, fingerprint
from parambudget.planning.networks import Network
from parambudget.planning.programs import ask, python_path
from parambudget.study.architectures import OwnModel


def fit_own_model(own: OwnModel, data: DataSource, batch_of_one: int | None) -> Network:
    """A refusal goes on from the architecture's name. `batch_of_one` is a size that leaves one."""
    model = Model(own.family, data.grid, (("depth", own.depth),) if own.depth else ())
    request = Request(model=model, budget=own.budget or 0, inputs=data.inputs, outputs=data.outputs)
    question = request.model_dump_json()
    # With the folders, since a copy of them has files of its own.
    folders = [str(Path.cwd()), python_path()]
    key = value_checksum([question, folders, fingerprint(PACKAGE / "families/fitting.py")])
    cache_file = CACHE / "models" / f"{key[:16]}.json"
    if not (fit := _still_valid(cache_file)):
        try:
            reply = ask("parambudget.families.fitting", question.encode(), f"building {own.family}")
        except InputError as error:
            raise InputError(f"cannot be built: {error}") from error
        with suppress(OSError):
            write_atomically(cache_file, reply)
        fit = Fit.model_validate_json(reply)
    if batch_of_one and not fit.takes_one:
        raise InputError(
            f"cannot train on a single example, and batches of {batch_of_one:,} leave one. "
            "Choose another batch_size."
        )
    return Network((fit.width,), fit.size, fit.model)


def _still_valid(cache_file: Path) -> Fit | None:
    with suppress(OSError, ValueError, SyntaxError):
        fit = Fit.model_validate_json(cache_file.read_bytes())
        if [code_checksum(Path(file)) for file in fit.files] == [c for _, c in fit.model.sources]:
            return fit
    return None
