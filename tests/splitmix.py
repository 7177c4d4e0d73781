"""The swarms' random numbers, from SplitMix64 as it is usually written, in Python's integers."""

import numpy as np

GAMMA = 0x9E3779B97F4A7C15


def words(state):
    while True:
        state = (state + GAMMA) % 2**64
        z = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        yield z ^ z >> 31


def uniform_pairs(rng, shape):
    """A function that draws the next r₁ and r₂, each of this shape."""
    source = words((int(rng.integers(2**62)) - 1) * GAMMA)

    def draw():
        drawn = np.fromiter(source, np.uint64, np.prod(shape)).reshape(shape)
        return drawn % 2**32 / 2**32, drawn // 2**32 / 2**32

    return draw
