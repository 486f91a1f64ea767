"""The draws of R's `set.seed(1); sample(total, size)`, in R 3.6 and later."""

from collections.abc import Iterator

import numpy as np

from pathstrata.arrays import Ints

_LARGEST_LIST = 10**7  # beyond it, R skips repeats instead of keeping a list of what is left


def r_sample(total: int, size: int) -> Ints:
    """`size` different numbers below `total`."""
    words = _random_words()

    def below(limit: int) -> int:
        bits = (limit - 1).bit_length()
        while True:
            number = 0
            for _ in range(bits // 16 + 1):
                number = number << 16 | next(words)
            number &= (1 << bits) - 1
            if number < limit:
                return number

    if total > _LARGEST_LIST:
        taken: dict[int, None] = {}
        while len(taken) < size:
            taken[below(total)] = None
        return np.array(list(taken))
    drawn = []
    moved: dict[int, int] = {}  # the list 0, 1, 2, ..., where the last takes the place of each one drawn
    for left in range(total, total - size, -1):
        place = below(left)
        drawn.append(moved.get(place, place))
        moved[place] = moved.get(left - 1, left - 1)
    return np.array(drawn)


def _random_words() -> Iterator[int]:
    """The top 16 bits of each output of the Mersenne Twister, whose state R fills by a congruential generator."""
    state = [1]
    for _ in range(51 + 624):
        state.append((69069 * state[-1] + 1) % 2**32)
    twister = np.random.MT19937()
    twister.state = {"bit_generator": "MT19937", "state": {"key": np.array(state[-624:], np.uint32), "pos": 624}}
    while True:
        yield from (twister.random_raw(4096) >> 16).tolist()
