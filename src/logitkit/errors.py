"""Errors and warnings. Each says what was wrong, where, and what to do."""


class LogitkitError(ValueError):
    """The base of every error that logitkit raises for a fault in its input."""


class DataError(LogitkitError):
    """The data cannot be fitted or scored as it is."""


class FileError(LogitkitError):
    """A file cannot be read or written."""


class FormulaError(LogitkitError):
    """A formula cannot be understood, or passes a limit."""


class SettingError(LogitkitError):
    """An argument has a value that makes no sense."""


class LogitkitWarning(UserWarning):
    """The base of every warning about a fit."""


class SeparationWarning(LogitkitWarning):
    """Some terms predict some rows perfectly, so their estimates are infinite."""


class AliasingWarning(LogitkitWarning):
    """Some columns are combinations of others, so their coefficients are not unique."""


class ConvergenceWarning(LogitkitWarning):
    """The solver stopped short of the optimum."""
