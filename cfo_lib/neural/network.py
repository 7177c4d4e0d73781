"""A sigmoid network, its loss and its gradient. In the kernels, each lane is one sample."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cfo_lib.checks import Settings, require_count, require_memory
from cfo_lib.compiled import Indices, Matrix, Vector, inline, kernel
from cfo_lib.elementary import logistic
from cfo_lib.lanes import WIDTH, Block, Lanes, empty_block, in_blocks, lanes, load, store, total

AT_A_TIME = 8  # blocks of samples


@dataclass(frozen=True)
class Network(Settings):
    """Layers of the given sizes, inputs first, with "sigmoid" outputs as in both papers, or "linear" ones.

    The weights are one vector: for each layer, the (inputs, outputs) matrix row by row, then the biases.
    This is Meng's equation (35).
    """

    sizes: tuple[int, ...]
    output: Literal["sigmoid", "linear"] = "sigmoid"

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.ndim(self.sizes) != 1 or len(self.sizes) < 2:
            raise ValueError(f"sizes must list at least an input and an output layer, not {self.sizes!r}")
        object.__setattr__(self, "sizes", tuple(require_count("a layer's size", n) for n in self.sizes))
        require_memory((WIDTH + 4) * self.n_weights, f"a network of {self.n_weights:,} weights")

    @property
    def n_weights(self) -> int:
        return sum((n_in + 1) * n_out for n_in, n_out in pairwise(self.sizes))

    def layers(self, weights: ArrayLike) -> list[tuple[Matrix, Vector]]:
        """Each layer's matrix and biases."""
        rest, layers = self.checked(weights), []
        for n_in, n_out in pairwise(self.sizes):
            matrix, biases, rest = np.split(rest, [n_in * n_out, (n_in + 1) * n_out])
            layers.append((matrix.reshape(n_in, n_out), biases))
        return layers

    def predict(self, weights: ArrayLike, inputs: ArrayLike) -> Matrix:
        """The outputs, of shape (samples, output nodes)."""
        rows = _rows("inputs", inputs, self.sizes[0])
        blocks = _predict(
            np.array(self.sizes), self.output == "linear", self.checked(weights), in_blocks(rows)
        )
        return blocks.transpose(0, 2, 1).reshape(-1, self.sizes[-1])[: len(rows)]

    def checked(self, weights: ArrayLike) -> Vector:
        weights = np.ascontiguousarray(weights, dtype=float)
        if weights.shape != (self.n_weights,):
            raise ValueError(f"weights must have shape ({self.n_weights},), not {weights.shape}")
        return weights


class Packed(NamedTuple):
    """A problem as kernels take it. The loss is `scale` times the sum of squared errors."""

    sizes: Indices
    linear: bool
    inputs: Block  # (blocks, input nodes, WIDTH)
    targets: Block  # (blocks, output nodes, WIDTH)
    present: Block  # (blocks, WIDTH): 1 for a sample, 0 for padding
    scale: float


class Problem:
    """A network and its samples. Calling it gives the loss of one weight vector, or of a batch of them.

    loss: "mse" is Meng's equation (34), the mean squared error; "sse" is Jiang's (1), half the sum.
    """

    def __init__(
        self, network: Network, inputs: ArrayLike, targets: ArrayLike, loss: Literal["mse", "sse"] = "mse"
    ) -> None:
        if loss not in ("mse", "sse"):
            raise ValueError(f"loss must be 'mse' or 'sse', not {loss!r}")
        self.network, self.n_weights = network, network.n_weights
        self.inputs = _rows("inputs", inputs, network.sizes[0])
        self.targets = _rows("targets", targets, network.sizes[-1])
        if len(self.inputs) != len(self.targets):
            raise ValueError(
                f"there are {len(self.inputs)} rows of inputs but {len(self.targets)} of targets"
            )
        self.packed = Packed(
            np.array(network.sizes),
            network.output == "linear",
            in_blocks(self.inputs),
            in_blocks(self.targets),
            in_blocks(np.ones((len(self.inputs), 1)))[:, 0],
            1 / self.targets.size if loss == "mse" else 0.5,
        )

    def __call__(self, weights: ArrayLike) -> Any:
        weights = np.ascontiguousarray(weights, dtype=float)
        if weights.ndim == 2 and weights.shape[1] == self.n_weights:
            return population_losses(weights, *self.packed)
        return population_losses(self.network.checked(weights)[None], *self.packed)[0]

    def gradient(self, weights: ArrayLike) -> Vector:
        gradient = np.empty(self.n_weights)
        squares_and_gradient(self.network.checked(weights), gradient, *self.packed[:-1])
        return 2 * self.packed.scale * gradient


def _rows(name: str, values: ArrayLike, n_columns: int) -> Matrix:
    rows = np.asarray(values, dtype=float)
    if rows.ndim == 1 and n_columns == 1:
        rows = rows[:, None]
    if rows.ndim != 2 or rows.shape[1] != n_columns or not len(rows):
        raise ValueError(f"{name} must have shape (samples, {n_columns}), not {rows.shape}")
    if not np.isfinite(rows).all():
        raise ValueError(f"{name} must be finite, but row {np.isfinite(rows).all(axis=1).argmin()} is not")
    return rows


# The passes work on `n` blocks at a time, from block `first`. Row node · n + b of `nodes` or `deltas` belongs
# to the b-th of them. A layer's sigmoids then come in one long run, and the CPU need not wait for any.


@inline
def forward(
    sizes: Indices, linear: bool, weights: Vector, inputs: Block, first: int, n: int, nodes: Block
) -> None:
    """Fill in every node's value: Meng's equations (32) and (33)."""
    for b in range(n):
        for i in range(sizes[0]):
            store(nodes, i * n + b, load(inputs, (first + b) * sizes[0] + i))
    below, w = 0, 0  # where the layer below begins among the nodes, and this layer in `weights`
    for layer in range(1, len(sizes)):
        n_in, n_out = sizes[layer - 1], sizes[layer]
        here = below + n_in
        for j in range(n_out):
            for b in range(n):
                drive = lanes(weights[np.uintp(w + n_in * n_out + j)])
                for i in range(n_in):
                    drive += weights[np.uintp(w + i * n_out + j)] * load(nodes, (below + i) * n + b)
                store(nodes, (here + j) * n + b, drive)
        if not (linear and layer == len(sizes) - 1):
            for row in range(here * n, (here + n_out) * n):
                store(nodes, row, logistic(load(nodes, row)))
        below, w = here, w + (n_in + 1) * n_out


@inline
def errors(
    outputs: int,
    nodes: Block,
    targets: Block,
    present: Block,
    first: int,
    n: int,
    deltas: Block,
    squares: Lanes,
) -> Lanes:
    """Put output - target in `deltas`, from node `outputs` on, and add their squares to `squares`."""
    n_out = targets.shape[1]
    for b in range(n):
        of_block = lanes(0.0)
        for j in range(n_out):
            row = (outputs + j) * n + b
            error = (load(nodes, row) - load(targets, (first + b) * n_out + j)) * load(present, first + b)
            store(deltas, row, error)
            of_block += error * error
        squares += of_block
    return squares


@inline
def backward(
    sizes: Indices, linear: bool, weights: Vector, nodes: Block, n: int, deltas: Block, slopes: Block
) -> None:
    """The chain rule: from d/d(output) in the outputs' rows of `deltas`, add each d/d(weight) to `slopes`."""
    here, w = sizes.sum(), len(weights)
    for layer in range(len(sizes) - 1, 0, -1):
        n_in, n_out = sizes[layer - 1], sizes[layer]
        here, w = here - n_out, w - (n_in + 1) * n_out
        below = here - n_in
        if not (linear and layer == len(sizes) - 1):
            for row in range(here * n, (here + n_out) * n):
                value = load(nodes, row)
                store(deltas, row, load(deltas, row) * (value * (1.0 - value)))
        for j in range(n_out):
            for i in range(n_in):
                link = w + i * n_out + j
                slope = load(slopes, link)
                for b in range(n):
                    slope += load(deltas, (here + j) * n + b) * load(nodes, (below + i) * n + b)
                store(slopes, link, slope)
            bias = w + n_in * n_out + j
            slope = load(slopes, bias)
            for b in range(n):
                slope += load(deltas, (here + j) * n + b)
            store(slopes, bias, slope)
        for i in range(n_in if layer > 1 else 0):
            for b in range(n):
                blame = lanes(0.0)
                for j in range(n_out):
                    blame += weights[np.uintp(w + i * n_out + j)] * load(deltas, (here + j) * n + b)
                store(deltas, (below + i) * n + b, blame)


@kernel
def _predict(sizes: Indices, linear: bool, weights: Vector, inputs: Block) -> Block:
    nodes, outputs = empty_block(sizes.sum()), np.empty((len(inputs), sizes[-1], WIDTH))
    for block in range(len(inputs)):
        forward(sizes, linear, weights, inputs, block, 1, nodes)
        for j in range(sizes[-1]):
            store(outputs, block * sizes[-1] + j, load(nodes, len(nodes) - sizes[-1] + j))
    return outputs


@kernel
def population_losses(
    population: Matrix,
    sizes: Indices,
    linear: bool,
    inputs: Block,
    targets: Block,
    present: Block,
    scale: float,
) -> Vector:
    most, outputs = min(len(inputs), AT_A_TIME), sizes.sum() - sizes[-1]
    nodes, losses = empty_block(sizes.sum() * most), np.empty(len(population))
    for p in range(len(population)):
        weights, squares = population[p], lanes(0.0)
        for first in range(0, len(inputs), AT_A_TIME):
            n = min(AT_A_TIME, len(inputs) - first)
            forward(sizes, linear, weights, inputs, first, n, nodes)
            squares = errors(outputs, nodes, targets, present, first, n, nodes, squares)
        losses[p] = scale * total(squares)
    return losses


@kernel
def squares_and_gradient(
    weights: Vector,
    gradient: Vector,
    sizes: Indices,
    linear: bool,
    inputs: Block,
    targets: Block,
    present: Block,
) -> float:
    """Return the sum of squared errors, and put the gradient of half that sum in `gradient`."""
    most, outputs = min(len(inputs), AT_A_TIME), sizes.sum() - sizes[-1]
    n_rows = sizes.sum() * most
    room = empty_block(2 * n_rows + len(weights))
    nodes, deltas, slopes = room[:n_rows], room[n_rows : 2 * n_rows], room[2 * n_rows :]
    slopes[:], squares = 0.0, lanes(0.0)
    for first in range(0, len(inputs), AT_A_TIME):
        n = min(AT_A_TIME, len(inputs) - first)
        forward(sizes, linear, weights, inputs, first, n, nodes)
        squares = errors(outputs, nodes, targets, present, first, n, deltas, squares)
        backward(sizes, linear, weights, nodes, n, deltas, slopes)
    for w in range(len(weights)):
        gradient[w] = total(load(slopes, w))
    return total(squares)
