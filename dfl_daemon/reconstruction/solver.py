"""What the tracker asks of a sparse Bayesian solver."""

from typing import Protocol

from dfl_daemon.arrays import Floats
from dfl_daemon.reconstruction.problem import Columns, Problem, Support


class Solver(Protocol):
    problem: Problem
    support: Support
    precision: Floats  # β of each task
    variances: Floats  # the hyperparameter of each column: gamma, or 1 / alpha
    population: float  # the one of them all: λ, or a newcomer's 1 / alpha

    def __init__(self, problem: Problem, population: float = ...) -> None: ...

    def put(self, index: int, cell: int, variance: float | None = None) -> None:
        """Moves a person of the model to this cell, or adds one at the end."""

    def remove(self, index: int) -> None: ...

    def refit_noise(self) -> None: ...

    def learn(self, share: float) -> None:
        """Moves the hyperparameters this share of the way to what the model's columns ask for."""

    def evidence(self, columns: Columns, without: int | None = None) -> Floats:
        """Nats for a person in each cell, given the model's people but the one at index `without`."""

    def solve(self, columns: Columns, charge: float) -> None:
        """Adds whoever else earns `charge` nats. The people already in the model stay where they are.

        Nobody is added to a cell that is taken, or that no heard row covers, whatever the charge.
        """

    def amplitudes(self) -> Floats:
        """The posterior mean of θ, as [task, cell of the support]."""
