"""Run as a program: reads a dataset's settings as JSON, and prints its source.

Planning calls this, so that its own process stays small and quick to start.
"""

from pydantic import TypeAdapter

from parambudget.data.source import DataSource
from parambudget.errors import InputError
from parambudget.planning.programs import answer
from parambudget.study.generated import Generated
from parambudget.study.own_data import OwnData

SETTINGS: TypeAdapter[OwnData | Generated] = TypeAdapter(OwnData | Generated)


def _examine(question: bytes) -> bytes:
    settings = SETTINGS.validate_json(question)
    try:
        from parambudget.data.reading import read_or_generate, source_of

        return TypeAdapter(DataSource).dump_json(source_of(read_or_generate(settings), settings))
    except ModuleNotFoundError as error:
        problem = f"needs {error.name} beside Snakemake. Install it there"
    except MemoryError:
        problem = "does not fit into memory. Use fewer examples or inputs"
    raise InputError(f"{settings.label} {problem}.")


if __name__ == "__main__":
    answer(_examine)
