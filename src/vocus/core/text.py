"""Makes users' names and labels safe to show: on one line, and without control over the terminal."""

import re

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def one_line(text: object) -> str:
    """Spell out line breaks and other control characters, as Python's escapes."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(text))
