"""Particle swarm optimisation with an inertia weight, as in common use. Meng only cites it."""

from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.random import Generator

from cfo_lib.compiled import Matrix, Vector, kernel
from cfo_lib.optimize.box import Box
from cfo_lib.optimize.method import Budget, Method, Steps


@dataclass(frozen=True)
class PSO(Method):
    """Each particle is drawn to its own best point and to the swarm's.

    inertia, final_inertia: the weight falls evenly from one to the other over the budget.
    cognitive, social: c₁ and c₂, the two attractions.
    speed_limit: the largest step, as a share of the box's width.
    """

    n_particles: int = 30
    inertia: float = 0.9
    final_inertia: float = 0.4
    cognitive: float = 2.0
    social: float = 2.0
    speed_limit: float = 0.5

    def search(self, box: Box, rng: Generator, budget: Budget) -> Steps:
        swarm = Swarm(box.start.sample(self.n_particles, rng), self.cognitive, self.social, self.speed_limit)
        n_moves = min(budget.max_iter, budget.max_evals / self.n_particles - 1)
        fall = (self.inertia - self.final_inertia) / max(1, n_moves - 1)
        inertia = np.empty(self.n_particles)
        for move in count():
            costs = yield swarm.positions
            inertia.fill(self.inertia - fall * move)
            swarm.fly(costs, inertia, box, rng)
        return None


class Swarm:
    """Particles that start at rest, and the best point that each has seen."""

    def __init__(self, positions: Matrix, cognitive: float, social: float, speed_limit: float) -> None:
        self.positions, self.velocities = positions, np.zeros_like(positions)
        self.bests, self.best_costs = positions.copy(), np.full(len(positions), np.inf)
        self.constants = (cognitive, social, speed_limit)
        self.draws = np.empty((2, *positions.shape))

    def fly(self, costs: Vector, inertia: Vector, box: Box, rng: Generator) -> None:
        """Take in the costs of the present positions, then move."""
        rng.random(out=self.draws)
        state = self.positions, self.velocities, self.bests, self.best_costs
        _fly(*state, costs, inertia, self.draws, box.lower, box.upper, *self.constants)


@kernel
def _fly(
    x: Matrix,
    v: Matrix,
    bests: Matrix,
    best_costs: Vector,
    costs: Vector,
    inertia: Vector,
    draws: Matrix,
    lower: Vector,
    upper: Vector,
    cognitive: float,
    social: float,
    speed_limit: float,
) -> None:
    n, dim = x.shape
    leader = 0
    for p in range(n):
        if costs[p] < best_costs[p]:
            best_costs[p] = costs[p]
            for i in range(dim):
                bests[p, i] = x[p, i]
        if best_costs[p] < best_costs[leader]:
            leader = p
    for p in range(n):
        for i in range(dim):
            to_own, to_leader = bests[p, i] - x[p, i], bests[leader, i] - x[p, i]
            speed = inertia[p] * v[p, i] + cognitive * draws[0, p, i] * to_own
            speed += social * draws[1, p, i] * to_leader
            limit = speed_limit * (upper[i] - lower[i])
            v[p, i] = min(max(speed, -limit), limit)
            x[p, i] = min(max(x[p, i] + v[p, i], lower[i]), upper[i])
