"""The tests start over a thousand short processes, which collect garbage mostly while importing."""

import gc

gc.set_threshold(200_000)
