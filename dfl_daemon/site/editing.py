"""Changes the text of site.toml, and leaves its comments, order and spelling as they are.

tomlkit edits one table at a time. Given the whole file, it would gather the [[zones]] that stand apart,
and drop the comment above a table together with the entry before it.
"""

import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import tomlkit

Keys = Mapping[str, Any]
# By table, such as "site" or "web.floor_plan": the keys to set, or all entries of a list such as "nodes".
# None removes a key or a table.
Changes = Mapping[str, Keys | Sequence[Keys] | None]

HEADER = re.compile(r"""^[ \t]*\[\[?([ \t]*[A-Za-z"'][^]\n]*)]""", re.MULTILINE)
# From the first blank line after a table's last key; or else the comments just above the next header.
GAP = re.compile(r"(?<=\n)[ \t]*\n([ \t]*(#.*)?\n)*\Z")
HEADING = re.compile(r"(?<=\n)([ \t]*#.*\n)+\Z")


@dataclass(eq=False)
class _Block:
    """One header with its keys. The keys above the first header have the name ""."""

    name: str
    header: str
    body: str
    gap: str = ""  # the comments that follow, which outlive the block

    @property
    def keys(self) -> dict[str, Any]:
        return tomllib.loads(self.body)

    def set(self, keys: Keys, within: Sequence[str] = ()) -> None:
        table: Any = (document := tomlkit.parse(self.body))
        for part in within:
            table = table[part]
        for key, value in keys.items():
            if value is None:
                table.pop(key, None)
            elif key not in table or table.unwrap()[key] != _plain(value):
                table[key] = _inline(value)
        self.body = document.as_string()


def edited(text: str, changes: Changes) -> str:
    """`text` is valid TOML."""
    blocks = _split(text.replace("\r\n", "\n").removesuffix("\n") + "\n" if text else "")
    for name, change in changes.items():
        if holder := _inline_holder(blocks, name):
            block, path = holder
            if isinstance(change, Mapping):
                block.set(change, path)
            else:
                block.set({path[-1]: change}, path[:-1])
        elif isinstance(change, Mapping):
            _set_table(blocks, name, change)
        else:
            _set_entries(blocks, name, change or ())
    joined = "".join(block.header + block.body + block.gap for block in blocks)
    return joined.replace("\n", "\r\n") if "\r\n" in text else joined


def _split(text: str) -> list[_Block]:
    blocks, start = [_Block("", "", "")], 0
    for match in HEADER.finditer(text):
        with suppress(tomllib.TOMLDecodeError):  # the line lies within a long list or text
            tomllib.loads(text[start : match.start()])
            blocks[-1].body, start = text[start : match.start()], text.index("\n", match.end()) + 1
            blocks.append(_Block(re.sub(r"""[\s"']""", "", match[1]), text[match.start() : start], ""))
    blocks[-1].body = text[start:]
    for block in blocks:
        lines = f"\n{block.body}"
        if gap := GAP.search(lines) or (block is not blocks[-1] and HEADING.search(lines)):
            block.body, block.gap = lines[1 : gap.start()], gap[0]
    return blocks


def _inline_holder(blocks: Sequence[_Block], name: str) -> tuple[_Block, list[str]] | None:
    """Where a table without a header of its own stands, as in `nodes = [{id = 1, x = 0, y = 0}]`."""
    for block in blocks:
        if not block.name or name.startswith(f"{block.name}."):
            path, keys = name.removeprefix(f"{block.name}.").split("."), block.keys
            with suppress(KeyError, TypeError):
                for part in path:
                    keys = keys[part]
                return block, path
    return None


def _set_table(blocks: list[_Block], name: str, keys: Keys) -> None:
    if not (block := next((each for each in blocks if each.name == name), None)):
        block = _insert(blocks, blocks[-1], _Block(name, f"[{name}]\n", ""))
    block.set(keys)


def _set_entries(blocks: list[_Block], name: str, entries: Sequence[Keys]) -> None:
    """An entry keeps the block of its id. One without an id keeps an equal block, or any that is free."""
    old = [block for block in blocks if block.name == name]
    free, kept = {block: block.keys for block in old}, {}
    for same in (_same_id, lambda one, other: one == _plain(other), _both_without_id):
        for index, entry in enumerate(entries):
            if index not in kept and (block := next((b for b in free if same(free[b], entry)), None)):
                kept[index] = block.header, block.body, free.pop(block)
    for block in free:
        block.header = block.body = ""
        block.gap = block.gap.lstrip("\n")
    places, last = iter([block for block in old if block not in free]), None
    for index, entry in enumerate(entries):
        header, body, before = kept.get(index, (f"[[{name}]]\n", "", {}))
        if index in kept or (not last and old and old[0] in free):
            last = next(places) if index in kept else old[0]
            last.header, last.body = header, body
            last.gap = last.gap if index in kept or last is blocks[-1] else f"\n{last.gap}"
        else:
            previous = last or blocks[blocks.index(old[0]) - 1 if old else -1]
            last = _insert(blocks, previous, _Block(name, header, body))
        last.set(dict.fromkeys(before) | dict(entry))


def _insert(blocks: list[_Block], after: _Block, block: _Block) -> _Block:
    """The comments after a block head what follows it, and so they come after the new one too."""
    if after is blocks[-1]:
        after.gap = after.gap.rstrip("\n") + "\n" if after.gap.strip() else ""
    else:
        block.gap, after.gap = after.gap, ""
    after.gap += "\n" if after.header or after.body or after.gap else ""
    blocks.insert(blocks.index(after) + 1, block)
    return block


def _same_id(one: Keys, other: Keys) -> bool:
    return "id" in one and one["id"] == other.get("id")


def _both_without_id(one: Keys, other: Keys) -> bool:
    return "id" not in one and other.get("id") is None


def _plain(value: Any) -> Any:
    """As tomllib would read it back."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items() if each is not None}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value


def _inline(value: Any) -> Any:
    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        table.update({key: _inline(each) for key, each in value.items() if each is not None})
        return table
    if isinstance(value, list | tuple):
        array = tomlkit.array()
        array.extend([_inline(each) for each in value])
        return array.multiline(any(isinstance(each, Mapping) for each in value))
    return value
