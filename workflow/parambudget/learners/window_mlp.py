"""The MLP of a text, which reads the embeddings of the latest symbols (Bengio et al., 2003)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from parambudget.data.source import DataSource
from parambudget.learners.budget import Frame, checked_budget, smallest_budget, solve
from parambudget.learners.interface import Family, Network
from parambudget.learners.mlp import Mlp, checked_size
from parambudget.records.datasets import Description, Grid
from parambudget.records.specs import Counted, Model, RunSpec
from parambudget.study.architectures import Shape
from parambudget.study.training import Training
from parambudget.system.errors import InputError

if TYPE_CHECKING:
    from torch import nn

EMBEDDING_WIDTH = 16
_WINDOW = 8


class WindowMlp(Family):
    title = Mlp.title

    def design(
        self,
        architecture: tuple[int, ...] | Shape,
        data: DataSource,
        training: Training,
        count: Counted,
    ) -> Network:
        context, symbols = data.inputs, data.outputs
        window = getattr(architecture, "window", None) or min(_WINDOW, context)
        if window > context:
            raise InputError(f"has a window beyond the `context` of {context:,}. Lower it.")
        inputs, table = window * EMBEDDING_WIDTH, symbols * EMBEDDING_WIDTH
        if isinstance(architecture, Shape):
            frame = Frame(inputs, symbols, training.layer_norm, count)
            frame = replace(frame, has_free_output=count == "non_embedding")
            # The frame has one position, and no embedding.
            times, more = context if count == "flops" else 1, table * (count == "parameters")
            smallest = times * smallest_budget(architecture, frame) + more
            budget = (checked_budget(architecture, smallest, data) - more) // times
            widths = solve(architecture.model_copy(update={"budget": budget}), frame)
        else:
            widths = architecture
        layers = checked_size(widths, inputs, symbols, training.layer_norm)
        size = replace(
            layers,
            first_layer=table + layers.first_layer,
            flops=context * layers.flops,
            activations=context * (inputs + layers.activations),
            embedding=table + widths[-1] * symbols,
        )
        return Network(widths, size, Model(options=(("window", window),), context=context))

    def build(self, spec: RunSpec, data: Description) -> nn.Module:
        from parambudget.learners.builders.window_mlp import build

        return build(spec, data)

    def widths_in_words(self, widths: Sequence[str]) -> str:
        return Mlp().widths_in_words(widths)

    def enough_units(self, outputs: int) -> int:
        return Mlp().enough_units(outputs)

    def methods_text(self, grids: Sequence[Grid]) -> str:
        return (
            f"On a text, an MLP reads the latest symbols, each as a learned embedding of "
            f"{EMBEDDING_WIDTH} numbers."
        )
