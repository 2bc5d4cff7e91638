# An HGX or DGX board of eight B200.
format: 1
extends: _unjudged.yaml
node:
  gpu: b200
  gpus: 8
  nvlinks_per_gpu: 18
  fabric: nvswitch
checks:
  gemm.fp64:
    limits:
      rate: {expect: 93% of peak, min: 80% of peak, spread: 7%, derived: true, source: "scaled from H100; HPL itself reaches 92% on this model"}
  gemm.fp32:
    limits:
      rate: {expect: 91% of peak, min: 75% of peak, spread: 3%, derived: true, source: "scaled from GB200"}
  gemm.tf32:
    limits:
      rate: {expect: 768 TFLOP/s, tolerance: 15%, warn: 700 TFLOP/s, spread: 7%, derived: true, source: "gpu-fryer in mghpcc/aicr-benchmarks and mit-orcd/orcd-benchmarks, which holds the load for minutes"}
  gemm.bf16:
    limits:
      rate: {expect: 1493 TFLOP/s, tolerance: 15%, warn: 1370 TFLOP/s, spread: 7%, derived: true, source: "gpu-fryer in mghpcc/aicr-benchmarks and mit-orcd/orcd-benchmarks, which holds the load for minutes"}
  gemm.fp16:
    limits:
      rate: {expect: 1435 TFLOP/s, min: 1170 TFLOP/s, warn: 1300 TFLOP/s, spread: 7%, derived: true, source: "4% under BF16, as on H100"}
  gemm.fp8:
    limits:
      rate: {expect: 3433 TFLOP/s, min: 2000 TFLOP/s, warn: 3100 TFLOP/s, spread: 7%, derived: true, source: "stas00/ml-engineering, at the best shape"}
  gemm.fp4:
    limits:
      rate: {expect: 75% of peak, min: 35% of peak, spread: 7%, derived: true, source: "scaled from GB200's best shape"}

  stream.gpu:
    limits:
      triad: {expect: 7000 GB/s, min: 6160 GB/s, warn: 6400 GB/s, spread: 3%, derived: true, source: "97% of NVIDIA's STREAM, as on H100"}
  lu.fp64:
    limits:
      score: {expect: 60% of peak, min: 45% of peak, spread: 7%, derived: true, source: "scaled from H100"}
  lu.mixed:
    limits:
      score: {expect: 85 TFLOP/s, min: 20 TFLOP/s, derived: true, source: "the same as on H200"}

  bandwidth.h2d:
    limits:
      bandwidth: {expect: 55 GB/s, min: 48 GB/s, warn: 50 GB/s, source: "the floor in Azure/azurehpc-health-checks for PCIe Gen5; healthy hosts reach 51 to 55"}
  bandwidth.d2h:
    limits:
      bandwidth: {expect: 55 GB/s, min: 48 GB/s, warn: 50 GB/s, source: "the floor in Azure/azurehpc-health-checks for PCIe Gen5; healthy hosts reach 51 to 55"}
  bandwidth.h2d_all:
    limits:
      bandwidth: {expect: 88% of peak, min: 25% of peak, derived: true, source: "eight H800s reach 55 GB/s each, but two GPUs may share one PCIe switch"}
  bandwidth.d2h_all:
    limits:
      bandwidth: {expect: 71% of peak, min: 25% of peak, derived: true, source: "eight H800s reach 45 GB/s each, but two GPUs may share one PCIe switch"}
  bandwidth.p2p_read:
    limits:
      bandwidth: {expect: 768 GB/s, min: 695 GB/s, spread: 5%, derived: true, source: "the same NVLink as on GB200"}
  bandwidth.p2p_write:
    limits:
      bandwidth: {expect: 768 GB/s, min: 695 GB/s, spread: 5%, derived: true, source: "the same NVLink as on GB200"}
  bandwidth.p2p_both:
    limits:
      bandwidth: {expect: 1526 GB/s, min: 1380 GB/s, spread: 5%, derived: true, source: "the same NVLink as on GB200"}

  nccl.all_reduce:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 839 GB/s, tolerance: 7%, source: "mit-orcd/orcd-benchmarks and mghpcc/aicr-benchmarks, 11 runs"}
  nccl.all_gather:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 669 GB/s, tolerance: 7%, source: "mit-orcd/orcd-benchmarks and mghpcc/aicr-benchmarks, 11 runs"}
  nccl.alltoall:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 660 GB/s, tolerance: 7%, source: "mit-orcd/orcd-benchmarks and mghpcc/aicr-benchmarks, 11 runs"}
  nccl.broadcast:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 680 GB/s, tolerance: 7%, source: "mit-orcd/orcd-benchmarks and mghpcc/aicr-benchmarks, 11 runs"}
  nccl.reduce_scatter:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 694 GB/s, tolerance: 8%, source: "mit-orcd/orcd-benchmarks and mghpcc/aicr-benchmarks, 11 runs"}

  stream.cpu:
    limits:
      triad: {min: 20 GB/s, spread: 20%, derived: true, source: "hosts differ; learn a figure for yours"}
  lu.cpu:
    limits:
      score: {min: 10 GFLOP/s, derived: true, source: "hosts differ; learn a figure for yours"}

  # The full level.
  stream.nvidia:
    limits:
      triad: {expect: 7240 GB/s, min: 6750 GB/s, spread: 3%, source: "mghpcc/aicr-benchmarks, 122 runs"}
  bandwidth.p2p_sample:
    limits:
      bandwidth: {expect: 748 GB/s, min: 630 GB/s, spread: 10%, derived: true, source: "scaled from H100"}
      bidirectional: {expect: 1410 GB/s, min: 1080 GB/s, derived: true, source: "scaled from A100"}
  hpl.gpu:
    cases:
      - when: {ranks: 8, emulated: false, min_order: 350000}
        limits:
          score: {expect: 272 TFLOP/s, tolerance: 8%, source: "mghpcc/aicr-benchmarks, 119 runs"}
  hpl.mxp:
    cases:
      - when: {ranks: 8, precision: fp16, min_order: 370000}
        limits:
          score: {expect: 2030 TFLOP/s, min: 1000 TFLOP/s, warn: 1830 TFLOP/s, derived: true, source: "mghpcc/aicr-benchmarks; refinement runs on the host, and hosts differ"}
          lu_rate: {expect: 8320 TFLOP/s, tolerance: 9%, source: "mghpcc/aicr-benchmarks"}
      - when: {ranks: 8, precision: fp16, min_order: 250000}
        limits:
          score: {expect: 2030 TFLOP/s, min: 400 TFLOP/s, derived: true, source: "scaled from a larger FP16 run in mghpcc/aicr-benchmarks"}
          lu_rate: {expect: 46% of peak, min: 15% of peak, derived: true, source: "scaled from a larger run in mghpcc/aicr-benchmarks"}
      - when: {ranks: 8, precision: fp8, min_order: 250000}
        limits:
          score: {expect: 2030 TFLOP/s, min: 400 TFLOP/s, derived: true, source: "scaled from a larger FP16 run in mghpcc/aicr-benchmarks"}
          lu_rate: {expect: 22% of peak, min: 8% of peak, derived: true, source: "scaled from H100"}
  hpcg.gpu:
    cases:
      - when: {ranks: 8, min_rows: 16777216}
        limits:
          score: {expect: 70% of peak, min: 60% of peak, derived: true, source: "scaled from four B200s in mghpcc/aicr-benchmarks"}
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
      rate_per_gpu: {expect: 720 TFLOP/s, min: 340 TFLOP/s, derived: true, source: "scaled from H200 by BF16 GEMM; the floor is an H200's speed"}
      goodput: {min: 95%, derived: true, source: "one H200 measures 99.7%"}
      scaling_efficiency: {min: 80%, derived: true, source: "this workload has not been measured on several GPUs"}
  mlperf.offline:
    limits:
      throughput: {expect: 26800 sample/s, min: 12800 sample/s, derived: true, source: "scaled from H200 by BF16 GEMM; the floor is an H200's speed"}
  mlperf.server:
    limits:
      throughput: {expect: 13600 sample/s, min: 6400 sample/s, derived: true, source: "scaled from H200 by BF16 GEMM; the floor is an H200's speed"}
      latency_p99: {max: 130 ms, source: "MLPerf Inference's bound for BERT"}
  llm.bench:
    cases:
      - when: {model: openai/gpt-oss-120b, concurrency: 500}
        limits:
          output_throughput: {expect: 52000 token/s, min: 13000 token/s, derived: true, source: "two B200s in TensorRT-LLM's performance overview, with other settings"}
      - when: {model: openai/gpt-oss-120b, max_concurrency: 499}
        limits:
          failed_requests: {max: 0, source: "every request must be answered"}
