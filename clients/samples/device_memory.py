"""Memory for each of the library's backends, through ctypes. Everything runs on the default stream."""

import ctypes
from ctypes import byref, c_int, c_size_t, c_void_p
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Memory(Protocol):
    """Allocations last as long as the process."""

    def upload(self, array: Array) -> c_void_p:
        """Copies a contiguous array into a new allocation."""

    def download(self, pointer: c_void_p, into: Array) -> None:
        """Waits for queued work, then fills a contiguous array."""


class HostMemory:
    def __init__(self) -> None:
        self.arrays: list[Array] = []

    def upload(self, array: Array) -> c_void_p:
        self.arrays.append(array.copy())
        return c_void_p(self.arrays[-1].ctypes.data)

    def download(self, pointer: c_void_p, into: Array) -> None:
        ctypes.memmove(into.ctypes.data, pointer, into.nbytes)


class GpuMemory:
    """CUDA's driver and HIP have the same three calls under different names."""

    def __init__(self, library: str, allocate: str, to_device: str, to_host: str) -> None:
        self.library = ctypes.CDLL(library)
        self.allocate, self.to_device, self.to_host = allocate, to_device, to_host

    def call(self, name: str, *arguments: object) -> None:
        if status := self.library[name](*arguments):
            raise RuntimeError(f"{name} failed with error {status}")

    def upload(self, array: Array) -> c_void_p:
        pointer = c_void_p()
        self.call(self.allocate, byref(pointer), c_size_t(array.nbytes))
        self.call(self.to_device, pointer, c_void_p(array.ctypes.data), c_size_t(array.nbytes))
        return pointer

    def download(self, pointer: c_void_p, into: Array) -> None:
        self.call(self.to_host, c_void_p(into.ctypes.data), pointer, c_size_t(into.nbytes))


def cuda_memory() -> GpuMemory:
    memory = GpuMemory("libcuda.so.1", "cuMemAlloc_v2", "cuMemcpyHtoD_v2", "cuMemcpyDtoH_v2")
    device, context = c_int(), c_void_p()
    memory.call("cuInit", 0)
    memory.call("cuDeviceGet", byref(device), 0)
    memory.call("cuDevicePrimaryCtxRetain", byref(context), device)
    memory.call("cuCtxSetCurrent", context)
    return memory


def hip_memory() -> GpuMemory:
    # The library has opened a runtime, and the memory must come from that one.
    with open("/proc/self/maps") as maps:
        path = next(line.split(maxsplit=5)[5].rstrip("\n") for line in maps if "libamdhip64" in line)
    return GpuMemory(path, "hipMalloc", "hipMemcpyHtoD", "hipMemcpyDtoH")


def memory_for(backend: str) -> Memory:
    if backend == "cpu":
        return HostMemory()
    return hip_memory() if backend == "amd" else cuda_memory()


def upload_zeros(memory: Memory, size: int) -> c_void_p:
    return memory.upload(np.zeros(size, np.uint8)) if size else c_void_p()
