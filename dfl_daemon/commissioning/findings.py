"""What `dfl check` and `dfl doctor` have to say."""

import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

MAX_NAMED = 12
_ADVICE = re.compile(
    r"(.*)[:.;] ((?:check|plug|add|join|let|raise|run|set|switch|give|empty|put|start) .*)", re.I
)


@dataclass(frozen=True)
class Finding:
    code: str  # stable, for scripts; docs/troubleshooting.md lists them
    cause: str
    fix: str
    fault: bool = True  # or else only a warning

    def __str__(self) -> str:
        lines = (f"{'FAULT' if self.fault else 'Warning':9}", self.cause), ("  fix    ", self.fix)
        return "\n".join(
            textwrap.fill(
                text,
                79,
                initial_indent=head,
                subsequent_indent=" " * len(head),
                break_long_words=False,  # a path must stay whole
                break_on_hyphens=False,
            )
            for head, text in lines
        )


def from_message(code: str, message: str, fix: str) -> Finding:
    """Many of our messages already end in their fix. For the others, `fix` is used."""
    message = re.sub(r"(, or|:) run `dfl doctor`", "", message)
    if parts := _ADVICE.fullmatch(message):
        message, fix = parts[1], _sentence(parts[2])
    return Finding(code, _sentence(message), fix)


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def report(findings: Iterable[Finding]) -> str:
    return "\n" + ("\n".join(map(str, findings)) or "Nothing looks wrong.")


def named(kind: str, ids: Iterable[object]) -> str:
    """Such as "node 3", or "nodes 3, 4 and 9"."""
    names = list(map(str, ids))
    if len(names) > MAX_NAMED:
        names[MAX_NAMED - 1 :] = [f"{len(names) - MAX_NAMED + 1} more"]
    return f"{kind}s {', '.join(names[:-1])} and {names[-1]}" if names[1:] else f"{kind} {names[0]}"
