"""The table and the chart."""

import pathlib
from collections.abc import Iterator

from .rows import Measured


def figure(value: float) -> str:
    return (
        f"{value:.0f}"
        if value >= 99.5
        else f"{value:#.2g}".rstrip(".")
        if value >= 9.95
        else f"{value:.2f}"
    )


def _verdicts(row: Measured) -> Iterator[str]:
    def verdict(text: str, is_met: bool) -> str:
        return text if is_met else f"**missed:** {text}"

    target = row.target
    if target.speedup is not None and row.speedup is not None:
        yield verdict(f"{figure(row.speedup)} ≥ {target.speedup:g}", row.speedup >= target.speedup)
    if target.of_ceiling is not None and "ceiling" in row.seconds:
        share = row.ratio("ceiling")
        yield verdict(f"{share:.0%} ≥ {target.of_ceiling:.0%}", share >= target.of_ceiling)
    if target.per_point is not None and row.per_point is not None:
        text = f"{row.per_point:.2f} ≤ {target.per_point:g} of {row.like}"
        yield verdict(text, row.per_point <= target.per_point)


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
