"""The error that a user can mend."""


class InputError(Exception):
    """Bad input. The message names the file and the remedy, and is shown without a traceback."""
