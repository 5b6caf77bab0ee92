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
    lines = [_line(mistake, root) for mistake in found[:MAX_SHOWN]]
    return lines + ([f"and {len(found) - MAX_SHOWN} more mistakes"] if found[MAX_SHOWN:] else [])


def _line(mistake: ErrorDetails, root: type[BaseModel]) -> str:
    location, table = _follow(root, mistake["loc"])
    if mistake["type"].startswith("union_tag"):
        location += (mistake["ctx"]["discriminator"].strip("'"),)
    return _place(location) + _fix(mistake, location, table)


def _place(location: Location) -> str:
    if not location:
        return ""
    table, *rest = location
    head = f"[[{table}]]" if rest and isinstance(rest[0], int) else f"[{table}]" if rest else table
    return " ".join([str(head), *(f"#{part + 1}" if isinstance(part, int) else part for part in rest)]) + ": "


def _fix(mistake: ErrorDetails, location: Location, table: type[BaseModel]) -> str:
    context = mistake.get("ctx", {})
    match mistake["type"]:
        case "extra_forbidden":
            known = list(table.model_fields)
            close = get_close_matches(str(location[-1]).lower(), known, n=1)
            return "unknown key; " + (f"did you mean {close[0]}?" if close else f"use {', '.join(known)}")
        case "union_tag_invalid":
            return f"should be {' or '.join(context['expected_tags'].rsplit(', ', 1))}"
        case "missing" | "union_tag_not_found":
            return "missing; add it"
        case "too_long":
            return f"there are {context['actual_length']}, and the limit is {context['max_length']}"
        case "model_type" | "model_attributes_type":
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


def _follow(root: type[BaseModel], location: Location) -> tuple[Location, type[BaseModel]]:
    """The location as the file has it, and the table that holds its last key."""
    table, kept, parts = root, [], iter(location)
    inner: Any = root
    for part in parts:
        kept.append(part)
        if isinstance(part, int) or not (isinstance(inner, type) and issubclass(inner, BaseModel)):
            continue
        table = inner
        if not (field := table.model_fields.get(part)):
            break
        inner = field.annotation
        # Where a key chooses the table's class, pydantic puts that key's value in the location.
        if isinstance(key := field.discriminator, str) and (tag := next(parts, None)):
            inner = next(
                each for each in get_args(inner) if tag in get_args(each.model_fields[key].annotation)
            )
        while get_args(inner):  # a list of tables, or an optional one
            inner = get_args(inner)[0]
    return tuple(kept), table
