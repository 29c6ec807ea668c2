"""A wheel takes the project's other files along, laid out as here. layout.py finds them."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_SHIPPED = (
    *(
        "CHANGELOG.md",
        "LICENSE",
        "README.md",
        "Snakefile",
        "config",
        "docs",
        "profiles",
        "resources/mnist",
    ),
    "resources/tables/README.md",  # the credits that the findings link to
    *(f"workflow/{name}" for name in ("report", "rules", "scripts", "slurm", "starter")),
)


# The number of its type arguments differs between releases of hatchling.
class ProjectFiles(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            build_data["force_include"] |= {n: f"parambudget/_project/{n}" for n in _SHIPPED}
