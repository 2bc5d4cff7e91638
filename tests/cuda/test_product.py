import os

import numpy as np
import pytest

from pytest_gpucert.checks.gemm.probe import main as gemm
from pytest_gpucert.checks.known import declared
from pytest_gpucert.cuda import product
from pytest_gpucert.cuda.cublas import forbid_substitutes
from pytest_gpucert.cuda.precisions import PRECISIONS
from pytest_gpucert.cuda.product import Product, supported
from pytest_gpucert.errors import Unavailable
from pytest_gpucert.judging.intervals import pooled
from tests.checks.communication import causes, values
from tests.cuda.emulated import needs_compiler
from tests.cuda.emulated_libraries import decode
from tests.cuda.gpu import flip

ORDER = 128


@pytest.fixture(params=PRECISIONS)
def dtype(request, device):
    if request.param not in supported():
        pytest.skip(f"this GPU has no {request.param}")
    return request.param


def operands(made, dtype):
    precision = PRECISIONS[dtype]
    matrices = (decode(words.get(), precision.inputs.cuda_type) for words in (made.a, made.b))
    return [m.T if letter == "T" else m for m, letter in zip(matrices, precision.layout, strict=True)]


def test_a_product_agrees_with_numpy_and_passes_its_own_checks(dtype):
    made = Product(dtype, ORDER)
    a, b = operands(made, dtype)
    assert (a.mean(), a.std()) == pytest.approx((0, 1), abs=0.05)
    assert not np.array_equal(a, b)
    found = decode(made.first.get(), PRECISIONS[dtype].output.cuda_type)
    assert np.linalg.norm(found - a @ b) / np.linalg.norm(a @ b) < {"fp64": 1e-14, "fp32": 1e-6}.get(
        dtype, 3e-3
    )
    made.check_reference()
    made.launch()
    made.check_repeat()
    assert (made.wrong(), made.problems()) == (0, ())


def test_the_lowest_bit_flipped_in_one_gemm_result_is_caught(dtype):
    made = Product(dtype, ORDER)
    made.launch()
    flip(made.latest, 1000, 0)
    made.check_repeat()
    (problem,) = made.problems()
    assert (made.wrong(), problem.severity, problem.cause) == (1, "fault", "wrong-values")
    assert f"offset {8000:#x} holds" in problem.message


def test_an_error_that_repeats_is_caught_by_the_reference(dtype):
    made = Product(dtype, ORDER)
    output = PRECISIONS[dtype].output
    flip(made.first, 0, output.width - 2)  # the exponent's highest bit
    made.check_reference()
    assert made.wrong() == 1
    assert "(0, 0) is" in made.problems()[0].message


def test_a_product_that_writes_nothing_is_caught(dtype):
    made = Product(dtype, ORDER)
    made.launch()
    made.check_repeat()
    made.check_repeat()
    assert made.wrong() == made.first.size
    made.first = made.latest
    made.check_reference()
    assert made.wrong() == made.first.size + ORDER**2


def test_tf32_cannot_pass_for_fp32(device):
    made = Product("fp32", ORDER)
    a, b = (
        ((m.astype("float32").view("uint32") + 0x1000) & 0xFFFFE000).view("float32")
        for m in operands(made, "fp32")
    )
    made.first.set((a.astype("float64") @ b).T.ravel().astype("float32").view("uint64"))
    made.check_reference()
    assert made.wrong() > ORDER**2 / 10


def test_the_fp64_reference_is_more_precise_than_fp64(device):
    if np.finfo(np.longdouble).nmant <= 52:
        pytest.skip("long double is no longer than double here")
    made = Product("fp64", ORDER)
    a, b = operands(made, "fp64")
    exact = a.astype(np.longdouble) @ b
    error = np.abs(decode(made._reference().get(), 1) - exact)
    assert error.mean() < np.abs(a @ b - exact).mean() / 2


def test_the_digest_repeats_and_shows_one_bit(dtype):
    made = Product(dtype, ORDER)
    digest = made.digest()
    assert Product(dtype, ORDER).digest() == digest
    flip(made.first, 77, 0)
    assert made.digest() != digest


def test_a_precision_that_the_gpu_lacks_is_unavailable(monkeypatch):
    monkeypatch.setattr(product, "supported", lambda: ["fp32"])
    with pytest.raises(Unavailable, match="this GPU has no fp4"):
        Product("fp4", ORDER)


def test_the_environment_cannot_swap_precisions(monkeypatch):
    swaps = ["NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION", "CUBLAS_EMULATE_DOUBLE_PRECISION"]
    for name in [*swaps, "CUBLASLT_LOG_LEVEL"]:
        monkeypatch.setenv(name, "1")
    forbid_substitutes()
    assert not set(swaps) & set(os.environ)
    assert "CUBLASLT_LOG_LEVEL" in os.environ


@pytest.mark.parametrize("device", [pytest.param("emulated", marks=needs_compiler)], indirect=True)
def test_a_slow_first_burst_does_not_widen_the_interval(device, monkeypatch):
    monkeypatch.setattr(gemm, "steady_rates", lambda _: (56.1, 61.5, 61.4, 61.4, 61.5, 61.5))  # of an H100
    rate, _ = pooled(declared("gemm.fp64"), [gemm.measure(Product("fp64", ORDER))]).measurements
    assert 60.5 < rate.low < rate.value < rate.high < 62.5


def test_the_rate_comes_with_a_check_of_the_timed_products(device):
    good = gemm.measure(Product("fp32", ORDER))
    assert (values(good)["rate"] > 0, values(good)["wrong"], causes(good)) == (True, 0, [])
    faulty = Product("fp32", ORDER)
    flip(faulty.first, 5, 0)
    bad = gemm.measure(faulty)
    assert values(bad)["wrong"] > 0
    assert causes(bad) == [("fault", "wrong-values")]
