"""A process that takes a share of the GPU until it is killed: `python -m benchmarks.intruder SHARE`."""

import sys
import time

import cupy
import numpy as np

PERIOD = 0.02  # seconds

SPIN = """
extern "C" __global__ void spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;);
}
"""


def main(share):
    spin, device = cupy.RawKernel(SPIN, "spin"), cupy.cuda.Device()
    cycles = np.int64(share * PERIOD * device.attributes["ClockRate"] * 1e3)
    while True:
        start = time.monotonic()
        spin((device.attributes["MultiProcessorCount"],), (32,), (cycles,))
        device.synchronize()
        time.sleep(max(0, start + PERIOD - time.monotonic()))


if __name__ == "__main__":
    main(float(sys.argv[1]))
