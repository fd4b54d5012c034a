"""The one exception that entry points print without a traceback."""


class TextmorphError(ValueError):
    """Bad input or set-up. The message names the cause and the next step."""
