"""What the tracker asks of a sparse Bayesian solver."""

from typing import Protocol

from dfl_daemon.arrays import Floats
from dfl_daemon.reconstruction.problem import Columns, Problem, Support


class Solver(Protocol):
    support: Support
    precision: Floats  # β of each task

    def __init__(self, problem: Problem) -> None: ...

    def put(self, index: int, cell: int) -> None:
        """Moves a person of the model to this cell, or adds one at the end."""

    def remove(self, index: int) -> None: ...

    def refit_noise(self) -> None: ...

    def evidence(self, columns: Columns, without: int | None = None) -> Floats:
        """Nats for a person in each cell, given the model's people but the one at index `without`."""

    def solve(self, columns: Columns, charge: float) -> None:
        """Adds whoever else earns `charge` nats. The people already in the model stay where they are.

        Nobody is added to a cell that is taken, or that no heard row covers, whatever the charge.
        """

    def amplitudes(self) -> Floats:
        """The posterior mean of θ, as [task, cell of the support]."""
