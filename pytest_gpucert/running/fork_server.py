"""An executor that spares each built-in GPU probe its imports, by forking it from a server that has them."""

import json
import os
import signal
import socket
from collections.abc import Callable, Mapping, Sequence
from concurrent import futures
from contextlib import ExitStack
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from threading import Lock

from pytest_gpucert.running.command import KERNEL_CACHE, Command, ExitStatus, probe
from pytest_gpucert.running.launchers.ranks import outside_the_step
from pytest_gpucert.running.process import GUARD_ENDS_WITHIN, Launch, execute, spawn_guard, waiting_for
from pytest_gpucert.running.snapshot import SNAPSHOT

_SERVER = probe("cuda.probe.fork_server")
_IMPORTS_WITHIN = 30  # seconds


class ForkServer:
    """Whenever the server cannot serve, the command starts as any other does."""

    def __init__(self) -> None:
        self.kernel_cache: Path | None = None
        self._socket: socket.socket | None = None
        self._site_environment: Mapping[str, str] = {}
        self._ready = False
        self._serving = Lock()
        self._held = ExitStack()

    def start(self, site_environment: Mapping[str, str]) -> None:
        """Does not wait. The site's variables may choose the libraries, so other ones need another server."""
        if self._socket and site_environment == self._site_environment:
            return
        self.close()
        if not find_spec("cupy"):
            return
        # No probe of a GPU calls BLAS, whose idle threads would spin on every core.
        environment = {**outside_the_step(os.environ), **site_environment, "OPENBLAS_NUM_THREADS": "1"}
        guards_end, our_end = os.pipe()
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, Path(os.devnull).open("wb") as quiet:
            streams = (guards_end, theirs.fileno(), quiet.fileno())
            ended = waiting_for(spawn_guard(Launch(_SERVER, "/", environment), streams))
        os.close(guards_end)
        self._held.callback(futures.wait, [ended], GUARD_ENDS_WITHIN)
        self._held.callback(os.close, our_end)
        self._socket, self._site_environment = self._held.enter_context(ours), site_environment

    def stop(self) -> None:
        """Does not wait. Letting go of the driver takes as long as writing the reports."""
        if self._socket:
            self._socket.close()
        self._socket, self._ready = None, False

    def close(self) -> None:
        self.stop()
        self._held.close()

    def __call__(self, command: Command, folder: Path, site_environment: Mapping[str, str]) -> ExitStatus:
        # A host's benchmark chooses its own threads, and its memory must all lie on one NUMA node.
        if not (command.needs_cuda_extra or command.argv == SNAPSHOT.argv):
            return execute(command, folder, site_environment)
        cache = {KERNEL_CACHE: str(self.kernel_cache)} if self.kernel_cache else {}
        return execute(command, folder, {**site_environment, **cache}, start=self._fork_guard)

    def _fork_guard(self, launch: Launch, streams: Sequence[int]) -> Callable[[], int]:
        server = self._socket
        if not (server and launch.argv[:2] == _SERVER[:2] and self._serving.acquire(blocking=False)):
            return spawn_guard(launch, streams)
        try:
            if not self._ready:
                server.settimeout(_IMPORTS_WITHIN)
                self._ready = bool(server.recv(16))
                server.settimeout(None)
            socket.send_fds(server, [json.dumps(asdict(launch)).encode()], streams)
        except OSError:
            self.close()
            self._serving.release()
            return spawn_guard(launch, streams)

        def wait() -> int:
            try:
                return int(server.recv(16))
            except (OSError, ValueError):  # the server was killed, and its guard ends the command
                return -signal.SIGKILL
            finally:
                self._serving.release()

        return wait
