"""Heat or a wave in Devito: a program of its own, which needs neither gridjit nor the benchmark.

Its arguments are the row's constants as JSON, and a folder with inputs.npz. To each line `run` it
answers with the seconds of the steps alone, and to `save` with the file that holds their result.
"""

import json
import sys
import time
from typing import Any

import devito
import numpy as np


def main(constants: dict[str, Any], folder: str) -> None:
    given, steps = dict(np.load(f"{folder}/inputs.npz")), constants["steps"]
    shape, is_wave = given["u"].shape, "p" in given
    grid = devito.Grid(shape, extent=tuple(n - 1.0 for n in shape), dtype=np.float64)
    # With two buffers, a wave's step overwrites the one before, which saves traffic.
    u = devito.TimeFunction(
        name="u", grid=grid, space_order=2, time_order=1 + is_wave, save=devito.Buffer(2)
    )
    new = (2 * u - u.backward if is_wave else u) + constants["c"] * u.laplace
    equation = devito.Eq(u.forward, new, subdomain=grid.interior)

    def timed(operator: Any, blocks: dict[str, int]) -> float:
        u.data[0], u.data[1] = given["u"], given.get("p", 0)
        start = time.perf_counter()
        operator.apply(time_m=0, time_M=steps - 1, **blocks)
        return time.perf_counter() - start

    def tuned(is_inner_blocked: bool) -> tuple[Any, dict[str, int]]:
        options = {"openmp": True, "blockinner": is_inner_blocked}
        operator = devito.Operator(equation, subs=grid.spacing_map, opt=("advanced", options))
        found = operator.arguments(time_m=0, time_M=10**6, autotune=("aggressive", "destructive"))
        return operator, {
            x: value for x, value in found.items() if x.endswith("_size") and "_blk" in x
        }

    # By default it blocks all loops but the innermost, and so none in 2-D.
    ways = [tuned(False)] if is_wave else [tuned(False), tuned(True)]
    best = min(ways, key=lambda way: min(timed(*way), timed(*way))) if ways[1:] else ways[0]
    for request in sys.stdin:
        if request.strip() == "run":
            print(timed(*best), flush=True)
        else:
            np.save(f"{folder}/result.npy", u.data[steps % 2])
            print(f"{folder}/result.npy", flush=True)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), sys.argv[2])
