"""The GEMM rate of one GPU, below its power cap. Arguments: `UUID CHECK...`.

At the cap, the rate swings by a tenth with the controller's one-second cycle, and depends on heat and on
what ran before. Bursts too short for the controller to act on, with rests between, do neither.
"""

import sys
import time
from statistics import median

import numpy as np

from pytest_gpucert.checks.steady import until_steady
from pytest_gpucert.cuda.product import KERNELS, Product
from pytest_gpucert.cuda.runtime import kernel, seconds_of, serve
from pytest_gpucert.results import Measurement, Result

ORDER = 8192
_BURST = 0.012  # seconds, or one product if that is longer
# Cycles, about 3 ms, that the GPU idles while the burst is queued. Else a slow host would be timed too.
_HEAD_START = np.uint64(6_000_000)
_REST = 2  # times the burst
_LONGEST_REST = 0.2  # seconds; a precision that slow draws little power


def steady_rates(product: Product) -> tuple[float, ...]:
    """TFLOP/s of the steady bursts. The last product of each is checked."""
    repeats = max(1, round(_BURST / min(seconds_of(product.launch) for _ in range(2))))

    def burst() -> float:
        product.check_repeat()
        kernel(KERNELS, "hold")((1,), (1,), (_HEAD_START,))
        seconds = seconds_of(product.launch, repeats)
        time.sleep(min(_REST * repeats * seconds, _LONGEST_REST))
        return product.flop / seconds / 1e12

    rates = until_steady(burst, window=3, tolerance=0.002)
    product.check_repeat()
    return tuple(rates)


def measure(product: Product) -> Result:
    rates = steady_rates(product)
    measured = Measurement("rate", median(rates), "TFLOP/s")
    product.check_reference()
    wrong = Measurement("wrong", product.wrong())
    conditions = {"order": product.order}
    samples = {"rate": rates[1:]}  # the first burst has had no rest: in FP64 it reads up to a tenth low
    return Result((measured, wrong), product.problems(), conditions, tool="builtin", samples=samples)


if __name__ == "__main__":
    serve(sys.argv[1], sys.argv[2:], lambda check: measure(Product(check.removeprefix("gemm."), ORDER)))
