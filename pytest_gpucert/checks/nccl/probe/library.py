"""NCCL through ctypes: a communicator whose local ranks are all driven by one thread."""

import ctypes
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from pytest_gpucert.cuda.errors import DriverError
from pytest_gpucert.cuda.runtime import Library, cupy, open_gpu

FLOAT32, _FLOAT64, SUM = 7, 8, 0  # nccl.h
_OUT_OF_MEMORY = 2

Call = Callable[[], int]


class NcclError(Exception):
    pass


class _UniqueId(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_ubyte * 128),)


_QUEUE = (c_void_p, c_void_p)  # a communicator and a stream
_PARAMETERS = {
    "ncclCommInitRank": (c_void_p, c_int, _UniqueId, c_int),
    "ncclMemAlloc": (c_void_p, c_size_t),
    "ncclAllReduce": (c_void_p, c_void_p, c_size_t, c_int, c_int, *_QUEUE),
    "ncclReduceScatter": (c_void_p, c_void_p, c_size_t, c_int, c_int, *_QUEUE),
    "ncclBroadcast": (c_void_p, c_void_p, c_size_t, c_int, c_int, *_QUEUE),
    "ncclAllGather": (c_void_p, c_void_p, c_size_t, c_int, *_QUEUE),
    "ncclAlltoAll": (c_void_p, c_void_p, c_size_t, c_int, *_QUEUE),
    "ncclSend": (c_void_p, c_size_t, c_int, c_int, *_QUEUE),
    "ncclRecv": (c_void_p, c_size_t, c_int, c_int, *_QUEUE),
}


@cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(Library("cuda.pathfinder").load_nvidia_dynamic_lib("nccl").abs_path)
    for name, parameters in _PARAMETERS.items():
        if hasattr(library, name):
            getattr(library, name).argtypes = parameters
    library.ncclGetErrorString.restype = library.ncclGetLastError.restype = c_char_p
    return library


def offers(function: str) -> bool:
    return hasattr(_library(), function)


def _check(status: int) -> None:
    if status:
        said = (_library().ncclGetErrorString(status), _library().ncclGetLastError(None))
        raise NcclError(": ".join(text.decode(errors="replace") for text in said if text))


@dataclass(frozen=True)
class Rank:
    number: int
    gpu: str
    handle: c_void_p
    stream: Any

    def call(self, function: str, *arguments: int) -> Call:
        """Bound beforehand, so that a timed loop spends next to nothing in Python."""
        return partial(getattr(_library(), function), *arguments, self.handle, self.stream.ptr)


class Communicator:
    def __init__(self, local: Sequence[Rank], ranks: int) -> None:
        self.local, self.ranks = local, ranks
        self._allocations: list[c_void_p] = []

    def allocate(self, rank: Rank, size: int) -> int:
        """Memory that lasts as long as the communicator."""
        open_gpu(rank.gpu)
        address = c_void_p()
        # It is tried first, since on Grace it evicts file cache that CUDA does not count as free.
        status = _library().ncclMemAlloc(byref(address), size)
        if status and cupy.cuda.runtime.memGetInfo()[0] < size:  # NCCL says only that a CUDA call failed
            raise DriverError(_OUT_OF_MEMORY)
        _check(status)
        self._allocations.append(address)
        return address.value or 0

    def launch(self, calls: Iterable[Call]) -> None:
        """Start one operation on all local ranks."""
        library = _library()
        _check(library.ncclGroupStart())
        refused = next((status for call in calls if (status := call())), 0)
        ended = library.ncclGroupEnd()
        _check(refused or ended)

    def wait(self) -> None:
        """A broken connection leaves the kernels waiting for ever, and shows only in NCCL's own status."""
        status = c_int()
        for rank in self.local:
            while not rank.stream.done:
                for any_rank in self.local:
                    _check(_library().ncclCommGetAsyncError(any_rank.handle, byref(status)) or status.value)
                os.sched_yield()  # NCCL's network threads may have no other CPU

    def total(self, values: Sequence[float]) -> list[float]:
        """Each value summed over all processes. This is also a barrier."""
        if len(self.local) == self.ranks:
            return list(values)
        arrays, calls = [], []
        for rank in self.local:
            open_gpu(rank.gpu)
            arrays.append(cupy.asarray(np.array(values, np.float64) * (rank is self.local[0])))
            cupy.cuda.runtime.deviceSynchronize()
            address = arrays[-1].data.ptr
            calls.append(rank.call("ncclAllReduce", address, address, len(values), _FLOAT64, SUM))
        self.launch(calls)
        self.wait()
        return [float(value) for value in arrays[-1].get()]

    def close(self) -> None:
        for rank in self.local:
            _check(_library().ncclCommDestroy(rank.handle))
        for address in self._allocations:
            _check(_library().ncclMemFree(address))

    def abort(self) -> None:
        """As one group: aborting a rank waits for the others of its host."""
        self.launch(partial(_library().ncclCommAbort, rank.handle) for rank in self.local)


@contextmanager
def connect(gpus: Sequence[str], first_rank: int, ranks: int, close: bool = True) -> Iterator[Communicator]:
    """Several processes find each other at NCCL_COMM_ID, an address on the host of rank 0."""
    local = []
    for number, gpu in enumerate(gpus, first_rank):
        open_gpu(gpu)
        local.append(Rank(number, gpu, c_void_p(), cupy.cuda.Stream(non_blocking=True)))
    unique_id = _UniqueId()
    _check(_library().ncclGetUniqueId(byref(unique_id)))

    def join(rank: Rank) -> int:
        open_gpu(rank.gpu)
        return int(_library().ncclCommInitRank(byref(rank.handle), ranks, unique_id, rank.number))

    communicator = Communicator(local, ranks)
    communicator.launch(partial(join, rank) for rank in local)
    try:
        yield communicator
    except Exception:
        communicator.abort()
        raise
    if close:
        communicator.close()
