"""Text from a user's files, made safe to show."""

import re

# Control characters but the tab and the line feed, marks that reverse the text that follows, and
# what stands for undecodable bytes in a file's name.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    """Replace characters that a terminal or browser would obey or hide by Python's escapes."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)
