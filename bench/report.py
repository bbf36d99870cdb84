"""The table and the chart."""

import pathlib
import statistics
from collections.abc import Iterator

from .rows import Measured

MOST_MEGABYTES = 64
LEAST_MEAN = 1.5


def figure(value: float) -> str:
    return (
        f"{value:.0f}"
        if value >= 99.5
        else f"{value:#.2g}".rstrip(".")
        if value >= 9.95
        else f"{value:.2f}"
    )


def verdict(text: str, is_met: bool) -> str:
    return text if is_met else f"**missed:** {text}"


def memory_verdict(megabytes: float) -> Iterator[str]:
    if megabytes > MOST_MEGABYTES:
        yield verdict(f"{megabytes:.0f} ≤ {MOST_MEGABYTES} MB", is_met=False)


def _verdicts(row: Measured) -> Iterator[str]:
    target, either = row.target, {}
    if target.speedup is not None and row.speedup is not None:
        text = f"{figure(row.speedup)} ≥ {target.speedup:g}"
        either[f"{text} of {target.over}" if target.over else text] = row.speedup >= target.speedup
    if target.of_ceiling is not None and "ceiling" in row.seconds:
        share = row.ratio("ceiling")
        either[f"{share:.0%} ≥ {target.of_ceiling:.0%}"] = share >= target.of_ceiling
    if either:
        yield verdict(" or ".join(either), any(either.values()))
    if target.also and target.also[1] in row.seconds:
        least, peer = target.also
        yield verdict(f"{figure(row.ratio(peer))} ≥ {least:g} of {peer}", row.ratio(peer) >= least)
    if target.of_like is not None:
        times = 1 / row.ratio(row.like)
        yield verdict(f"{times:.2f} ≤ {target.of_like:g} of {row.like}", times <= target.of_like)
    yield from memory_verdict(row.megabytes or 0)
    yield from (f"**skipped:** {peer} ({cause})" for peer, cause in row.skipped.items())


def mean(rows: list[Measured]) -> Iterator[str]:
    if ratios := [row.speedup for row in rows if row.is_in_mean and row.speedup is not None]:
        value = statistics.geometric_mean(ratios)
        text = verdict(f"{figure(value)} ≥ {LEAST_MEAN:g}", value >= LEAST_MEAN)
        yield f"The geometric mean of {len(ratios)} array rows, without those of BLAS: {text}"


def _line(cells: list[str]) -> str:
    return (
        f"| {cells[0]:<22} | " + "".join(f"{cell:>7} | " for cell in cells[1:-1]) + f"{cells[-1]} |"
    )


def heading(peers: list[str]) -> str:
    names = ["row", "ms", "fast", *peers, "ceiling", "MB", "target"]
    return _line(names) + "\n" + _line(["---", *["--:"] * (len(names) - 2), "---"])


def line(row: Measured, peers: list[str]) -> str:
    """All but the first figure and the memory are times over gridjit's."""
    ratios = [figure(row.ratio(x)) if x in row.seconds else "" for x in ("fast", *peers, "ceiling")]
    milliseconds = 1000 * row.seconds["gridjit"]
    time = f"{milliseconds:.3g}" if milliseconds < 999 else f"{milliseconds:.0f}"
    megabytes = "" if row.megabytes is None else f"{row.megabytes:.0f}"
    return _line([row.name, time, *ratios, megabytes, "; ".join(_verdicts(row))])


def draw(rows: list[Measured], peers: list[str], file: pathlib.Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    shown = [row for row in rows if row.speedup is not None]
    chart = Figure(figsize=(8, 1.4 + 0.22 * len(shown)), layout="constrained")
    plot = chart.subplots()
    for peer, marker in zip(peers, "os^Dvx*P+", strict=False):
        places = [(row.ratio(peer), y) for y, row in enumerate(shown) if peer in row.seconds]
        plot.scatter([x for x, _ in places], [y for _, y in places], 22, marker=marker, label=peer)
    plot.axvline(1, color="black", linewidth=1)
    plot.set_xscale("log")
    ticks = [0.5, 1, 2, 5, 10, 20, 50, 100]
    plot.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    plot.set_yticks(range(len(shown)), [row.name for row in shown])
    plot.set(ylim=(len(shown) - 0.5, -0.5), xlabel="The peer's time over gridjit's")
    plot.grid(color="0.9")
    plot.set_axisbelow(True)
    chart.legend(loc="outside upper center", ncols=len(peers), frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        chart.savefig(
            file, metadata={"Date": None, "Creator": None} if file.suffix == ".svg" else None
        )
