import tomllib

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.samples import CHECKOUT

LINES = (CHECKOUT / "envs/constraints.txt").read_text().splitlines()
PINS = [line for line in LINES if not line.startswith("#")]


def test_the_conda_environment_has_the_same_pins_as_pip():
    conda = yaml.safe_load((CHECKOUT / "envs/environment.yaml").read_text())
    assert conda["dependencies"][-1] == {"pip": PINS}


def test_every_declared_dependency_has_a_pin_that_satisfies_it():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    versions = {canonicalize_name(n): v for n, v in (pin.split("==") for pin in PINS)}
    for text in project["dependencies"] + project["optional-dependencies"]["dev"]:
        requirement = Requirement(text)
        assert versions[canonicalize_name(requirement.name)] in requirement.specifier
