"""Errors that the user can act on. The CLI prints their message, with no traceback."""


class DflError(Exception):
    """The work failed; the message names the cause."""

    exit_code = 1


class ConfigError(DflError):
    """The usage or the configuration is wrong; the message names the fix."""

    exit_code = 2


def missing_extra(extra: str, need: str) -> DflError:
    """The command has a path, since the name `dfl` on PyPI is someone else's package."""
    return DflError(
        f"{need}, which the `{extra}` extra adds: in dfl's checkout, run pip install '.[{extra}]'"
    )
