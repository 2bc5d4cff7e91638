# An HGX or DGX board of eight A100 SXM 80 GB.
format: 1
extends: _unjudged.yaml
node:
  gpu: a100
  gpus: 8
  nvlinks_per_gpu: 12
  fabric: nvswitch
checks:
  gemm.fp64:
    limits:
      rate: {expect: 93% of peak, min: 75% of peak, spread: 7%, derived: true, source: "scaled from H100"}
  gemm.fp32:
    limits:
      rate: {expect: 91% of peak, min: 75% of peak, spread: 3%, derived: true, source: "scaled from GB200"}
  gemm.tf32:
    limits:
      rate: {expect: 81% of peak, min: 55% of peak, spread: 7%, derived: true, source: "scaled from FP16"}
  gemm.bf16:
    limits:
      rate: {expect: 254 TFLOP/s, min: 215 TFLOP/s, warn: 230 TFLOP/s, spread: 7%, derived: true, source: "the same as FP16"}
  gemm.fp16:
    limits:
      rate: {expect: 254 TFLOP/s, min: 215 TFLOP/s, warn: 230 TFLOP/s, spread: 7%, derived: true, source: "Azure/AI-benchmarking-guide, ND A100 v4, under lasting load"}

  stream.gpu:
    limits:
      triad: {expect: 1700 GB/s, tolerance: 5%, spread: 3%, source: "Azure/AI-benchmarking-guide, ND A100 v4"}
  lu.fp64:
    limits:
      score: {expect: 60% of peak, min: 45% of peak, spread: 7%, derived: true, source: "scaled from H100"}
  lu.mixed:
    limits:
      score: {expect: 25 TFLOP/s, min: 10 TFLOP/s, derived: true, source: "scaled from H100"}

  bandwidth.h2d:
    limits:
      bandwidth: {expect: 26.3 GB/s, min: 21 GB/s, warn: 23.7 GB/s, derived: true, source: "the floor in Azure/azurehpc-health-checks; Azure/AI-benchmarking-guide copies 26.3 to the GPU"}
  bandwidth.d2h:
    limits:
      bandwidth: {expect: 26.3 GB/s, min: 21 GB/s, warn: 23.7 GB/s, derived: true, source: "the floor in Azure/azurehpc-health-checks; Azure/AI-benchmarking-guide copies 26.3 to the GPU"}
  bandwidth.h2d_all:
    limits:
      bandwidth: {expect: 88% of peak, min: 25% of peak, derived: true, source: "scaled from H800; two GPUs may share one PCIe switch"}
  bandwidth.d2h_all:
    limits:
      bandwidth: {expect: 71% of peak, min: 25% of peak, derived: true, source: "scaled from H800; two GPUs may share one PCIe switch"}
  bandwidth.p2p_read:
    limits:
      bandwidth: {expect: 274 GB/s, min: 238 GB/s, warn: 250 GB/s, spread: 5%, derived: true, source: "the floor in Azure/azurehpc-health-checks; p2pBandwidthLatencyTest reaches 274"}
  bandwidth.p2p_write:
    limits:
      bandwidth: {expect: 274 GB/s, min: 238 GB/s, warn: 250 GB/s, spread: 5%, derived: true, source: "the floor in Azure/azurehpc-health-checks; p2pBandwidthLatencyTest reaches 274"}
  bandwidth.p2p_both:
    limits:
      bandwidth: {expect: 87% of peak, min: 65% of peak, spread: 5%, derived: true, source: "scaled from H100"}

  nccl.all_reduce:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 232 GB/s, tolerance: 5%, source: "Azure/AI-benchmarking-guide, ND A100 v4"}
  nccl.all_gather:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 228 GB/s, min: 195 GB/s, derived: true, source: "scaled from H100 by all-reduce in a ring"}
  nccl.alltoall:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 220 GB/s, min: 185 GB/s, derived: true, source: "scaled from H100 by all-reduce in a ring"}
  nccl.broadcast:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 228 GB/s, min: 195 GB/s, derived: true, source: "scaled from H100 by all-reduce in a ring"}
  nccl.reduce_scatter:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 228 GB/s, min: 195 GB/s, derived: true, source: "scaled from H100 by all-reduce in a ring"}

  stream.cpu:
    limits:
      triad: {min: 20 GB/s, spread: 20%, derived: true, source: "hosts differ; learn a figure for yours"}
  lu.cpu:
    limits:
      score: {min: 10 GFLOP/s, derived: true, source: "hosts differ; learn a figure for yours"}

  # The full level.
  stream.nvidia:
    limits:
      triad: {expect: 1755 GB/s, min: 1530 GB/s, spread: 3%, derived: true, source: "3% above BabelStream, as on H100"}
  bandwidth.p2p_sample:
    limits:
      bandwidth: {expect: 274 GB/s, min: 250 GB/s, spread: 10%, source: "a public log of eight A100s"}
      bidirectional: {expect: 518 GB/s, min: 390 GB/s, derived: true, source: "a public log of eight A100s, whose first GPU reaches only 424"}
  hpl.gpu:
    cases:
      - when: {ranks: 8, emulated: false, min_order: 250000}
        limits:
          score: {expect: 68% of peak, min: 60% of peak, derived: true, source: "scaled from H100"}
  hpl.mxp:
    with: {precisions: [fp16]}
    cases:
      - when: {ranks: 8, precision: fp16, min_order: 250000}
        limits:
          score: {expect: 115 TFLOP/s, min: 80 TFLOP/s, derived: true, source: "scaled from H100; refinement runs on the host, and hosts differ"}
          lu_rate: {expect: 32% of peak, min: 18% of peak, derived: true, source: "scaled from H100"}
  hpcg.gpu:
    cases:
      - when: {ranks: 8, min_rows: 16777216}
        limits:
          score: {expect: 84% of peak, min: 65% of peak, derived: true, source: "scaled from H100"}
  hpl.cpu:
    limits:
      score: {min: 10 GFLOP/s, derived: true, source: "hosts differ; learn a figure for yours"}
  hpcg.cpu:
    limits:
      score: {min: 1 GFLOP/s, derived: true, source: "hosts differ; learn a figure for yours"}
  rdma.write:
    limits:
      bandwidth: {expect: 98% of peak, min: 90% of peak, source: "the floors in Azure/azurehpc-health-checks are 90 and 95% of the port"}
  rdma.duplex:
    limits:
      bandwidth: {expect: 97% of peak, min: 85% of peak, warn: 88% of peak, derived: true, source: "mghpcc/aicr-benchmarks: 97% on a healthy cluster, 54% behind a bad PCIe switch"}

  training.bert:
    limits:
      rate_per_gpu: {expect: 33% of peak, min: 30% of peak, derived: true, source: "scaled from H100"}
      goodput: {min: 95%, derived: true, source: "one H200 measures 99.7%"}
      scaling_efficiency: {min: 80%, derived: true, source: "this workload has not been measured on several GPUs"}
  mlperf.offline:
    limits:
      throughput: {expect: 4870 sample/s, min: 4000 sample/s, derived: true, source: "scaled from H200, as A100 to H100 in MLPerf Inference's own BERT results"}
  mlperf.server:
    limits:
      throughput: {expect: 2870 sample/s, min: 2000 sample/s, derived: true, source: "scaled from H200, as A100 to H100 in MLPerf Inference's own BERT results"}
      latency_p99: {max: 130 ms, source: "MLPerf Inference's bound for BERT"}
