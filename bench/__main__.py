"""The command line."""

import argparse
import contextlib
import pathlib
from collections.abc import Callable, Iterator, Mapping

import gridjit as gj

from . import (
    adoption,
    array_rows,
    batches,
    cluster,
    embedding,
    growth,
    hosts,
    instructions,
    integers,
    latency,
    limits,
    linear_time,
    report,
    rows,
    scripting,
    special,
    step_peers,
    step_rows,
    streaming,
    supervisor,
    sweep,
    workloads,
)
from .case import Work

_ALL_PEERS = list(rows.PEERS | step_peers.PEERS)


def _parts(text: str) -> set[str]:
    parts = set(text.replace("table", "grids,arrays").split(","))
    if not parts <= {"grids", "arrays", "steps", "python", "hosts", "others"}:
        raise argparse.ArgumentTypeError(
            "the parts are table, grids, arrays, steps, python, hosts and others"
        )
    return parts


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench", description="Runs gridjit and its peers.")
    parser.add_argument("rows", nargs="*", help="the beginnings of their names; by default all")
    parser.add_argument("--skip", nargs="+", default=[], help="the beginnings of rows to leave out")
    parser.add_argument(
        "--only",
        type=_parts,
        default="table,steps,python,hosts,others",
        help="with commas between: table (grids and arrays), steps, python, hosts or others",
    )
    parser.add_argument("--patience", type=float, default=120, help="seconds for a peer's turn")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--size", type=int, help="of each axis of the 3-D rows; the others scale")
    parser.add_argument("--peers", help="with commas between: " + ", ".join(_ALL_PEERS))
    parser.add_argument("--chart", type=pathlib.Path, help="a file to draw the ratios in")
    parser.add_argument("--instructions", action="store_true", help="count a GPU's; needs no GPU")
    parser.add_argument("--sweep", action="store_true", help="try other launch shapes on a GPU")
    return parser.parse_args()


def _show(name: str, lines: Callable[[], Iterator[str]]) -> bool:
    """Prints each line as it comes, and returns whether all did."""
    try:
        for line in lines():
            print(line, flush=True)
    except (Exception, SystemExit) as error:
        print(f"FAILED: {name}: {type(error).__name__}: {error}", flush=True)
        return False
    return True


def _table_rows(size: int, is_cpu: bool, parts: set[str]) -> Iterator[Work]:
    if "grids" in parts:
        yield from (workloads.cpu_rows if is_cpu else workloads.gpu_rows)(size)
    if "arrays" in parts:
        yield from array_rows.against_peers(size)
        if is_cpu:
            yield from array_rows.against_itself(size)


def main() -> None:
    arguments = parse_arguments()
    device, rounds, info = arguments.device, arguments.rounds, gj.info()
    is_cpu = device == "cpu"
    if not is_cpu and info["cuda_problem"]:
        raise SystemExit(info["cuda_problem"])
    size = arguments.size or (384 if is_cpu and not arguments.instructions else 656)
    peers = rows.default_peers(device) if arguments.peers is None else arguments.peers.split(",")
    peers = [peer for peer in peers if peer]
    if unknown := [peer for peer in peers if peer not in _ALL_PEERS]:
        raise SystemExit(f"there is no peer named {unknown[0]}; they are {', '.join(_ALL_PEERS)}")
    of_steps = rows.default_step_peers(device) if arguments.peers is None else peers
    of_steps = [peer for peer in of_steps if peer in step_peers.PEERS]
    peers = [peer for peer in peers if peer in rows.PEERS]
    # These rows are past a GPU's cache at this size too, and NumPy must check all of each.
    step_size = arguments.size or 384

    def is_wanted(name: str) -> bool:
        is_named = not arguments.rows or name.startswith(tuple(arguments.rows))
        return is_named and not name.startswith(tuple(arguments.skip))

    if arguments.instructions:
        wanted = (work for work in _table_rows(size, False, arguments.only) if is_wanted(work.name))
        print(*instructions.table(wanted), sep="\n")
        return
    if arguments.sweep:
        sweep.compare_shapes(size, rounds, arguments.rows)
        return

    machine = f"{info['cpu']}, {info['threads']} threads" if is_cpu else info["gpus"][0]["name"]
    print(f"{machine}, size {size}, {rounds} rounds\n", flush=True)
    failed: list[str] = []

    def table(
        works: Iterator[Work], names: list[str], known: Mapping[str, rows.Peer]
    ) -> list[rows.Measured]:
        chosen, measured = [work for work in works if is_wanted(work.name)], []
        if not chosen:
            return []
        print(report.heading(names), flush=True)
        makers = {peer: known[peer] for peer in names} | {"ceiling": rows.CEILINGS[device]}
        watcher = supervisor.Supervisor(device, makers, rounds, arguments.patience)
        with contextlib.closing(watcher):
            for work in chosen:
                if row := watcher.measure(work):
                    measured.append(row)
                    print(report.line(row, names), flush=True)
        failed.extend(watcher.failures)
        print("", *report.mean(measured), sep="\n", flush=True)
        return measured

    measured = table(_table_rows(size, is_cpu, arguments.only), peers, rows.PEERS)
    if arguments.chart:
        report.draw(measured, peers, arguments.chart)
    if "steps" in arguments.only:
        if step_size != size:
            print(f"Scatter and steps, at size {step_size}\n")
        table(step_rows.against_peers(step_size), of_steps, step_peers.PEERS)
        name = "linear time"
        if is_wanted(name) and not _show(
            name, lambda: linear_time.table(device, step_size, rounds)
        ):
            failed.append(name)

    if is_cpu and "python" in arguments.only:
        of_python: dict[str, Callable[[], Iterator[str]]] = {
            "numexpr": lambda: adoption.against_numexpr(size, rounds),
            "lambdify": lambda: adoption.against_lambdify(size, rounds),
            "scalars": lambda: adoption.against_lambda(rounds),
        }
        failed += [
            name for name in filter(is_wanted, of_python) if not _show(name, of_python[name])
        ]

    if is_cpu and "hosts" in arguments.only:
        of_hosts: dict[str, Callable[[], Iterator[str]]] = {
            "patterns": lambda: hosts.patterns(rounds),
            "batches": lambda: batches.points(rounds),
            "boxes": lambda: batches.boxes(rounds),
        }
        failed += [name for name in filter(is_wanted, of_hosts) if not _show(name, of_hosts[name])]

    others: dict[str, Callable[[], Iterator[str]]] = {
        "first call": lambda: latency.first_call(device, peers, rounds),
        "warm call": lambda: latency.warm_call(device, rounds),
        "8-D integral": lambda: latency.factored_integral(device),
        "checked integers": lambda: integers.cost_of_checks(device, size, rounds),
        "special functions": lambda: special.compare(device, size, rounds),
        "terms": lambda: limits.many_terms(device, size),
        "growth": lambda: growth.table(device, size, rounds),
    }
    if is_cpu:
        others |= {
            "scripting": lambda: scripting.compare(size, rounds),
            "cluster": lambda: cluster.reduce_grid(size),
            "large file": lambda: streaming.large_files(size),
            "formulas": lambda: embedding.many_formulas(rounds),
            "refusals": limits.refusals,
            "headers": lambda: embedding.headers(rounds),
            "point": lambda: embedding.points(rounds),
        }
    names = filter(is_wanted, others) if "others" in arguments.only else []
    failed += [name for name in names if not _show(name, others[name])]
    if failed:
        raise SystemExit(f"These failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
