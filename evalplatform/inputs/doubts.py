"""A note on input that the user should look at."""


class Doubt(str):
    """A note that also fails the warning `input_unambiguous`, so that the terminal shows it."""

    __slots__ = ()
