"""What every row of the table has, whether of a grid or of arrays."""

import dataclasses
from typing import Any, NamedTuple


@dataclasses.dataclass(frozen=True)
class Target:
    """With both a speedup and a share of the ceiling, either is enough."""

    speedup: float | None = None  # Over the fastest peer.
    over: str | None = None  # The one peer that counts for that.
    also: tuple[float, str] | None = None  # A speedup over another peer, needed as well.
    of_ceiling: float | None = None
    of_like: float | None = None  # The most that its time may be, over that of `ArrayRow.like`.


LEVEL = Target(speedup=1)
NEAR_FILL = Target(of_ceiling=0.9)
NEAR_COPY = Target(of_ceiling=0.8)


class Input(NamedTuple):
    """Random: reals from 0 to 1, or integers from 0 to below `limit`."""

    shape: tuple[int, ...]
    dtype: str = "float64"
    limit: int = 0


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    formula: str
    shape: tuple[int, ...]
    _: dataclasses.KW_ONLY
    arrays: dict[str, Input] = dataclasses.field(default_factory=dict)
    constants: dict[str, float] = dataclasses.field(default_factory=dict)
    dtype: str = "float64"
    order: Any = "C"
    is_fresh: bool = False  # Each call allocates its result.
    is_short: bool = False  # A call is too short to time alone.
    has_ceiling: bool = True  # Memory could be what limits it.
    peers: tuple[str, ...] | None = None  # By default, all that can compute it.
    cpu: Target = Target()
    gpu: Target = LEVEL
