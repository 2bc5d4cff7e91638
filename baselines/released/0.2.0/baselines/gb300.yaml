# One compute tray of a GB300 NVL72. Its links are a GB200's; its FP64 units are far smaller.
format: 1
extends: gb200.yaml
node:
  gpu: gb300
  pcie_width: 16  # as DCGM asks; the link carries the network's traffic
checks:
  gemm.fp64:
    limits:
      rate: {expect: 93% of peak, min: 40% of peak, derived: true, source: "scaled from H100; the peak itself is unconfirmed"}
  gemm.fp32:
    limits:
      rate: {expect: 72.5 TFLOP/s, tolerance: null, min: 80% of peak, derived: true, source: "the same as on GB200"}
  gemm.fp8:
    limits:
      rate: {expect: 3616 TFLOP/s, tolerance: null, min: 40% of peak, derived: true, source: "the same as on GB200, at the best shape"}
  gemm.fp4:
    limits:
      rate: {expect: 75% of peak, min: 25% of peak, derived: true, source: "scaled from GB200's best shape"}
  stream.gpu:
    limits:
      triad: {expect: 86% of peak, min: 77% of peak, derived: true, source: "scaled from NVIDIA's STREAM on B300"}
  lu.fp64:
    limits:
      score: {expect: 60% of peak, min: 25% of peak, derived: true, source: "scaled from H100; the peak itself is unconfirmed"}
  lu.mixed:
    limits:
      score: {expect: null, min: 2 TFLOP/s, derived: true, source: "no GPU with so little FP64 has been measured"}

  bandwidth.h2d_all:
    limits:
      bandwidth: {warn: 170 GB/s}
  bandwidth.d2h_all:
    limits:
      bandwidth: {warn: 167 GB/s}

  nccl.all_reduce:
    cases:
      - when: {ranks: 4, min_size: 8 GiB}
        limits:
          busbw: {expect: 685 GB/s, tolerance: 5%, source: "oracle-quickstart/oci-gpu-quickstarts"}

  # The full level.
  stream.nvidia:
    limits:
      triad: {expect: 7140 GB/s, tolerance: null, min: 6430 GB/s, spread: 3%, derived: true, source: "scaled from B300"}
  hpl.gpu:
    cases:
      - when: {ranks: 4, emulated: false, min_order: 150000}
        limits:
          score: {expect: 92% of peak, min: 40% of peak, derived: true, source: "scaled from GB200; the peak itself is unconfirmed"}
