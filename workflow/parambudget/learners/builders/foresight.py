"""Refusing a user's language model whose scores depend on the symbols that it is to predict."""

import torch
from torch import Tensor

from parambudget.learners.builders.generic import seed_generators
from parambudget.learners.builders.own import build
from parambudget.records.datasets import Description
from parambudget.records.specs import RunSpec
from parambudget.system.errors import InputError

_WINDOWS, _RANDOM_CUTS = 3, 6
_NOISE = 0.05  # on the weights, since a branch that starts near zero would hide what it sees
_ROUNDING = 1e-4  # of the largest score, as in a convolution by Fourier transform


@torch.no_grad()
def refuse_foresight(spec: RunSpec, data: Description) -> None:
    """Change the symbols from some position on, and look at the scores before it."""
    context, chance = data.inputs, torch.Generator().manual_seed(0)
    symbols, shifts = torch.randint(data.outputs, (2, _WINDOWS, context), generator=chance)
    others = (symbols + 1 + shifts % (data.outputs - 1)) % data.outputs
    cuts = {1, context // 2, context - 1}
    cuts.update(torch.randint(1, context, (_RANDOM_CUTS,), generator=chance).tolist())

    def scores(inputs: Tensor, is_training: bool) -> Tensor:
        """Of a new network with the same draws, so that neither state nor dropout differs."""
        seed_generators(spec, 0)
        network = build(spec, data).train(is_training)
        for tensor in network.parameters():
            if tensor.requires_grad:
                tensor.add_(_NOISE * torch.randn_like(tensor))
        outputs: Tensor = network(inputs.clone())
        return outputs.nan_to_num(0, 0, 0)

    for is_training in (False, True):
        first = scores(symbols, is_training)
        # Values that no seed fixes get a caution elsewhere.
        noise = (scores(symbols, is_training) - first).abs().max()
        for cut in sorted(cuts):
            changed = torch.cat([symbols[:, :cut], others[:, cut:]], dim=1)
            change = (scores(changed, is_training) - first)[:, :cut].abs().max()
            if change > _ROUNDING * first.abs().max() + 2 * noise:
                remedy = (
                    "Use layer norm in place of batch norm, and the same mask as in a test."
                    if is_training
                    else "Mask its attention, as with `is_causal=True`, pad convolutions on the "
                    "left only, and let recurrent layers run in one direction."
                )
                raise InputError(
                    f"{spec.model.family} can see the future{' in training' * is_training}: its "
                    f"scores before position {cut} change with the symbols from there on, so it "
                    f"could read the answers. {remedy}"
                )
