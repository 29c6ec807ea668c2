"""Run as a program: reads a dataset's settings as JSON, and prints its source.

Planning calls this, so that its own process stays small and quick to start.
"""

import sys

from pydantic import TypeAdapter

from parambudget.data.source import DataSource
from parambudget.errors import InputError
from parambudget.study.own_data import OwnData

REFUSED = 3

if __name__ == "__main__":
    settings = OwnData.model_validate_json(sys.stdin.buffer.read())
    try:
        from parambudget.data.reading import read_own, source_of

        answer = TypeAdapter(DataSource).dump_json(source_of(read_own(settings), settings))
    except ModuleNotFoundError as error:
        problem = f"reading {settings.path} needs {error.name} beside Snakemake. Install it there."
    except MemoryError:
        problem = f"{settings.path} does not fit into memory. Use fewer examples or inputs."
    except (InputError, OSError) as error:
        problem = str(error)
    else:
        sys.stdout.buffer.write(answer)
        sys.exit()
    sys.stdout.buffer.write(problem.encode(errors="replace"))
    sys.exit(REFUSED)
