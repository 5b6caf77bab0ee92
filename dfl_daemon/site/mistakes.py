"""Puts pydantic's findings in the terms of a TOML file: the key, and the fix."""

from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

MAX_SHOWN = 8

Location = tuple[int | str, ...]


def explain(error: ValidationError, root: type[BaseModel]) -> list[str]:
    """One line for each mistake. Values are never quoted, since one might be a secret."""
    found = error.errors(include_url=False)
    found.sort(key=lambda mistake: mistake["type"] != "extra_forbidden")  # a typo explains a missing key
    lines = [_place(mistake["loc"]) + _fix(mistake, root) for mistake in found[:MAX_SHOWN]]
    return lines + ([f"and {len(found) - MAX_SHOWN} more mistakes"] if found[MAX_SHOWN:] else [])


def _place(location: Location) -> str:
    if not location:
        return ""
    table, *rest = location
    head = f"[[{table}]]" if rest and isinstance(rest[0], int) else f"[{table}]" if rest else table
    return " ".join([str(head), *(f"#{part + 1}" if isinstance(part, int) else part for part in rest)]) + ": "


def _fix(mistake: ErrorDetails, root: type[BaseModel]) -> str:
    location, context = mistake["loc"], mistake.get("ctx", {})
    match mistake["type"]:
        case "extra_forbidden":
            known = _keys_at(root, location[:-1])
            close = get_close_matches(str(location[-1]).lower(), known, n=1)
            return "unknown key; " + (f"did you mean {close[0]}?" if close else f"use {', '.join(known)}")
        case "missing":
            return "missing; add it"
        case "too_long":
            return f"there are {context['actual_length']}, and the limit is {context['max_length']}"
        case "model_type":
            return "should be a table of keys, under a [header] in single brackets"
        case "tuple_type" if len(location) == 1:
            return f"should be a list: start each entry with [[{location[0]}]], in double brackets"
        case "tuple_type":
            return "should be a list, in [brackets]"
        case "string_type" | "path_type":
            return 'should be text, in "quotes"'
        case "float_parsing":
            return "should be a number such as 3.4, with no unit"
    return mistake["msg"].removeprefix("Value error, ").removeprefix("Input ")


def _keys_at(table: Any, location: Location) -> list[str]:
    for part in location:
        if isinstance(part, str):
            table = table.model_fields[part].annotation
            while get_args(table):  # a list of tables, or an optional one
                table = get_args(table)[0]
    return list(table.model_fields)
