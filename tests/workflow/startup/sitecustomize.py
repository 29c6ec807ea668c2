"""The tests start hundreds of short processes, which spend a quarter of their time on garbage."""

import atexit
import gc

gc.disable()
atexit.register(gc.freeze)
