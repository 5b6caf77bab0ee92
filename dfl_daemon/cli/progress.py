"""Progress and remarks on stderr, and a stdout that may be closed early."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Advance(Protocol):
    def __call__(self, share: float | None, label: str | None = None) -> None:
        """`share` runs from 0 to 1, and is None for work with no set end."""


@contextmanager
def progress_bar(label: str, shown: bool = True) -> Iterator[Advance]:
    """A bar that goes when the work ends. Nothing is drawn unless stderr is a terminal."""
    if not (shown and sys.stderr.isatty()):
        yield lambda share, label=None: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    console = Console(stderr=True)
    with Progress(
        *columns, TimeElapsedColumn(), console=console, transient=True, redirect_stdout=False
    ) as progress:
        task = progress.add_task(label, total=None)
        yield lambda share, label=None: progress.update(
            task, completed=share, total=None if share is None else 1, description=label
        )


def tracked(
    items: Iterator[Item], label: str, share: Callable[[], float], shown: bool = True
) -> Iterator[Item]:
    """The items, under a bar: `tracked(recording.rounds(), "Reading", recording.progress)`."""
    with progress_bar(label, shown) as advance:
        for index, item in enumerate(items):
            if index % 16 == 0:
                advance(share())
            yield item


@contextmanager
def until_unread() -> Iterator[None]:
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`: the reader has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def remark(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def report_skipped(skipped: Mapping[str, int]) -> None:
    if causes := [f"{count} {cause.replace('_', ' ')}" for cause, count in skipped.items() if count]:
        remark(f"Skipped: {', '.join(causes)}")
