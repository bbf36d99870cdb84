"""Measures rows in another process, so that no contender's failure ends the run.

A peer may raise, give a wrong result, crash, hang, or leave CUDA's context unusable. The worker
says whose turn it is. So whichever happens, it is replaced and the row is run without that peer.
"""

import collections
import multiprocessing
import traceback
from collections.abc import Mapping
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from . import rows
from .case import Work
from .rows import Measured, Peer
from .step_rows import StepRow

# Past this, each row would only pay for another worker.
MOST_FAILURES = 2


def _serve(connection: Connection, device: str, rounds: int) -> None:
    while True:
        try:
            work, peers = connection.recv()
        except EOFError:
            return
        try:
            connection.send(rows.measure(work, device, peers, rounds, connection.send))
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            connection.send(RuntimeError(f"{type(error).__name__}: {error}".splitlines()[0]))


class Supervisor:
    def __init__(
        self, device: str, peers: Mapping[str, Peer], rounds: int, patience: float
    ) -> None:
        """`patience` is the seconds that one contender's compiling or turn may take."""
        self._arguments = device, rounds
        self._peers = dict(peers)
        self._patience = patience
        self._worker: tuple[BaseProcess, Connection] | None = None
        self.failures: collections.Counter[str] = collections.Counter()

    def measure(self, work: Work) -> Measured | None:
        """None if gridjit itself failed. Each failure is printed and counted."""
        peers = {x: peer for x, peer in self._peers.items() if self.failures[x] < MOST_FAILURES}
        while True:
            culprit, outcome = self._attempt(work, peers)
            if isinstance(outcome, Measured):
                if isinstance(work, StepRow):
                    failed = set(work.peers_on(self._arguments[0])) & (self._peers.keys() - peers)
                    outcome.skipped |= dict.fromkeys(sorted(failed), "it failed")
                return outcome
            self.close()
            self.failures[culprit] += 1
            is_dropped = culprit in peers and self.failures[culprit] == MOST_FAILURES
            dropped = "; it is left out from here on" if is_dropped else ""
            print(f"FAILED: {culprit} in {work.name}: {outcome}{dropped}", flush=True)
            if peers.pop(culprit, None) is None:
                return None

    def close(self) -> None:
        if self._worker:
            process, connection = self._worker
            connection.close()
            process.join(3)
            process.kill()
            process.join()
        self._worker = None

    def _attempt(self, work: Work, peers: Mapping[str, Peer]) -> tuple[str, Measured | str]:
        """Whose turn it last was, and the result or what went wrong."""
        if self._worker is None:
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            self._worker = context.Process(target=_serve, args=(theirs, *self._arguments)), ours
            self._worker[0].start()
            theirs.close()
        connection, turn = self._worker[1], "gridjit"
        try:
            connection.send((work, peers))
            while connection.poll(self._patience):
                message = connection.recv()
                if not isinstance(message, str):
                    return turn, message if isinstance(message, Measured) else str(message)
                turn = message
        except (EOFError, OSError):
            return turn, "its process died"
        return turn, f"it took more than {self._patience:g} s"
