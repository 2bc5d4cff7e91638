# An HGX or DGX board of eight B300. Its NVLink is a B200's; its FP64 units are far smaller.
format: 1
extends: b200.yaml
node:
  gpu: b300
checks:
  gemm.fp64:
    limits:
      rate: {expect: 93% of peak, min: 40% of peak, derived: true, source: "scaled from H100"}
  gemm.tf32:
    limits:
      rate: {expect: 787 TFLOP/s, warn: 715 TFLOP/s, derived: true, source: "ricardojacomini/b300-benchmarks, through PyTorch"}
  gemm.bf16:
    limits:
      rate: {expect: 1473 TFLOP/s, tolerance: 20%, warn: 1330 TFLOP/s, derived: true, source: "ricardojacomini/b300-benchmarks, through PyTorch"}
  gemm.fp16:
    limits:
      rate: {expect: 1408 TFLOP/s, min: 1125 TFLOP/s, warn: 1270 TFLOP/s, derived: true, source: "ricardojacomini/b300-benchmarks, through PyTorch"}
  gemm.fp4:
    limits:
      rate: {expect: 75% of peak, min: 23% of peak, derived: true, source: "scaled from GB200's best shape"}
  stream.gpu:
    limits:
      triad: {expect: 6640 GB/s, min: 5700 GB/s, warn: 6000 GB/s, derived: true, source: "97% of NVIDIA's STREAM, as on H100"}
  lu.fp64:
    limits:
      score: {expect: 60% of peak, min: 25% of peak, derived: true, source: "scaled from H100"}
  lu.mixed:
    limits:
      score: {expect: null, min: 2 TFLOP/s, derived: true, source: "no GPU with so little FP64 has been measured"}

  bandwidth.h2d:
    limits:
      bandwidth: {expect: 55.7 GB/s, min: 48 GB/s, warn: 50.5 GB/s, source: "the floor in Azure/azurehpc-health-checks for PCIe Gen5; ricardojacomini/b300-benchmarks"}
  bandwidth.d2h:
    limits:
      bandwidth: {expect: 57.3 GB/s, min: 48 GB/s, warn: 52 GB/s, source: "the floor in Azure/azurehpc-health-checks for PCIe Gen5; ricardojacomini/b300-benchmarks"}
  bandwidth.h2d_all:
    limits:
      bandwidth: {expect: 55 GB/s, min: 15.75 GB/s, derived: true, source: "as on B200; two GPUs may share one PCIe switch"}
  bandwidth.d2h_all:
    limits:
      bandwidth: {expect: 45 GB/s, min: 15.75 GB/s, derived: true, source: "as on B200; two GPUs may share one PCIe switch"}
  nccl.all_reduce:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 835 GB/s, tolerance: 7%, source: "oracle-quickstart/oci-gpu-quickstarts; ricardojacomini/b300-benchmarks"}
  nccl.alltoall:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 676 GB/s, tolerance: 8%, source: "oracle-quickstart/oci-gpu-quickstarts"}

  # The full level.
  stream.nvidia:
    limits:
      triad: {expect: 6851 GB/s, min: 6300 GB/s, source: "ricardojacomini/b300-benchmarks"}
  hpl.gpu:
    cases:
      - when: {ranks: 8, emulated: false, min_order: 150000}
        limits:
          score: {expect: 92% of peak, min: 40% of peak, derived: true, source: "scaled from B200"}
  # Its refinement is in FP64, so a B200's scores do not carry over.
  hpl.mxp: null
