"""Ways to train one network with Adam. Each module imports only what its ways need.

A way takes a run and its data, and gives a function that trains the next epoch and returns its
running loss. All keep a running accuracy too, except scikit-learn.
"""

from collections.abc import Callable

NextEpoch = Callable[[], float]
ENSEMBLE = 8  # runs that vmap trains at once on a CPU
