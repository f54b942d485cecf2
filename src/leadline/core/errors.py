"""The errors that a user can correct. Any other exception indicates a bug."""


class LeadlineError(Exception):
    """The base class of all user errors. The message gives the location, the problem and the remedy.

    Parameters
    ----------
    problem
        What is wrong.
    remedy
        How to correct it.
    file, row, column
        The location of the problem, if known. They are also available as attributes.

    Examples
    --------
    >>> print(InputError("'x' is not a number", "Correct it", file="a.csv", row=3, column="kg"))
    a.csv, row 3, column 'kg': 'x' is not a number. Correct it.
    """

    def __init__(
        self, problem: str, remedy: str = "", *, file: object = None, row: int | None = None, column: str | None = None
    ) -> None:
        self.file, self.row, self.column = file, row, column
        parts = [file and str(file), row and f"row {row}", column and f"column {column!r}"]
        location = ", ".join(str(part) for part in parts if part)
        sentences = " ".join(f"{text.rstrip('.')}." for text in (problem, remedy) if text)
        super().__init__(f"{location}: {sentences}" if location else sentences)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (str(self),)


class InputError(LeadlineError):
    """An input cannot be read, or its contents are invalid."""


class NoRowsError(InputError):
    """A table has a valid header and no data rows."""


class SettingError(LeadlineError):
    """An option is unknown, out of range or in conflict with another."""


class ModelError(LeadlineError):
    """A model directory is corrupt, or the model is incompatible with the input."""


class OutputError(LeadlineError):
    """An output cannot be written to the requested path."""
