"""Loggers that print each line's level, time, process and place."""

import logging
import warnings
from logging import CRITICAL, DEBUG, ERROR, INFO, NOTSET, WARNING

__all__ = ["get_logger", "getLogger", "CRITICAL", "ERROR", "WARNING", "INFO", "DEBUG", "NOTSET"]

_FORMAT = "%(levelname).1s%(asctime)s %(process)d %(pathname)s:%(funcName)s:%(lineno)d] %(message)s"
_HANDLER = "mxjax"


def get_logger(
    name: str | None = None, filename: str | None = None, filemode: str | None = None, level: int = WARNING
) -> logging.Logger:
    """The logger `name`, set up on first use to write to `filename` or else to standard error.

    Without a name it is the root logger, as it stands.
    """
    logger = logging.getLogger(name)
    if name is not None and all(handler.name != _HANDLER for handler in logger.handlers):
        handler = logging.FileHandler(filename, filemode or "a") if filename else logging.StreamHandler()
        handler.name = _HANDLER
        handler.setFormatter(logging.Formatter(_FORMAT, "%m%d %H:%M:%S"))
        logger.addHandler(handler)
        logger.setLevel(level)
    return logger


def getLogger(
    name: str | None = None, filename: str | None = None, filemode: str | None = None, level: int = WARNING
) -> logging.Logger:
    """An old name of `get_logger`."""
    warnings.warn("use get_logger in place of getLogger", DeprecationWarning, stacklevel=2)
    return get_logger(name, filename, filemode, level)
