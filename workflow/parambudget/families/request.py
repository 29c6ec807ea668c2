"""What planning asks about a user's own model, and what it is told."""

from pydantic import BaseModel

from parambudget.families.spec import Model, Size


class Request(BaseModel):
    model: Model
    budget: int
    inputs: int
    outputs: int


class Fit(BaseModel):
    width: int
    model: Model  # with its sources
    size: Size
    takes_one: bool  # example as a training batch, which batch normalisation does not
    files: tuple[str, ...]  # of those sources
