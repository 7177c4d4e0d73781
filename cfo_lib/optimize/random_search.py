"""Uniform random search: the control that every other method should beat."""

from dataclasses import dataclass

from numpy.random import Generator

from cfo_lib.optimize.box import Box
from cfo_lib.optimize.method import Budget, Method, Steps


@dataclass(frozen=True)
class RandomSearch(Method):
    """n_points independent points in each iteration."""

    n_points: int = 100

    def search(self, box: Box, rng: Generator, budget: Budget) -> Steps:
        yield box.start.sample(self.n_points, rng)
        while True:
            yield box.sample(self.n_points, rng)
