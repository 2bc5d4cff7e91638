# One compute tray of a GB200 NVL72: four GPUs and two Grace CPUs, bare or passed through to a VM.
format: 1
extends: _unjudged.yaml
node:
  gpu: gb200
  gpus: 4
  cpu_numa_nodes: 2
  gpu_numa_nodes: [0, 0, 1, 1]
  nvlinks_per_gpu: 18
  fabric: mnnvl
checks:
  gemm.fp64:
    limits:
      rate: {expect: 93% of peak, min: 80% of peak, spread: 7%, derived: true, source: "scaled from H100; HPL itself reaches 92% on this model"}
  gemm.fp32:
    limits:
      rate: {expect: 72.5 TFLOP/s, tolerance: 5%, spread: 3%, source: "NVIDIA-Certified Hypervisors: Validating Single-Node Performance on NVIDIA GB200"}
  gemm.tf32:
    limits:
      rate: {expect: 68% of peak, min: 55% of peak, spread: 7%, derived: true, source: "scaled from B200"}
  gemm.bf16:
    limits:
      rate: {expect: 1822 TFLOP/s, min: 1350 TFLOP/s, warn: 1640 TFLOP/s, spread: 7%, derived: true, source: "stas00/ml-engineering, at the best shape"}
  gemm.fp16:
    limits:
      rate: {expect: 1750 TFLOP/s, min: 1290 TFLOP/s, warn: 1575 TFLOP/s, spread: 7%, derived: true, source: "4% under BF16, as on H100"}
  gemm.fp8:
    limits:
      rate: {expect: 3616 TFLOP/s, tolerance: 38%, warn: 2500 TFLOP/s, spread: 7%, derived: true, source: "stas00/ml-engineering, at the best shape; Azure/AI-benchmarking-guide has 2,625 to 2,877 under lasting load"}
  gemm.fp4:
    limits:
      rate: {expect: 7536 TFLOP/s, min: 3500 TFLOP/s, warn: 6800 TFLOP/s, spread: 7%, derived: true, source: "Azure/AI-benchmarking-guide, at the best shape"}

  stream.gpu:
    limits:
      triad: {expect: 91% of peak, min: 85% of peak, spread: 3%, derived: true, source: "97% of NVIDIA's STREAM, as on H100"}
  lu.fp64:
    limits:
      score: {expect: 60% of peak, min: 45% of peak, spread: 7%, derived: true, source: "scaled from H100"}
  lu.mixed:
    limits:
      score: {expect: 85 TFLOP/s, min: 20 TFLOP/s, derived: true, source: "the same as on H200"}

  # Per GPU and per pair. The sums that are often quoted (845 GB/s, 9.2 TB/s) would hide a bad link.
  bandwidth.h2d:
    limits:
      bandwidth: {expect: 201 GB/s, tolerance: 7%, source: "Azure/AI-benchmarking-guide; oracle-quickstart/oci-gpu-quickstarts"}
  bandwidth.d2h:
    limits:
      bandwidth: {expect: 193 GB/s, tolerance: 7%, source: "Azure/AI-benchmarking-guide; oracle-quickstart/oci-gpu-quickstarts"}
  bandwidth.h2d_all:
    limits:
      bandwidth: {expect: 169 GB/s, tolerance: 10%, source: "oracle-quickstart/oci-gpu-quickstarts"}
  bandwidth.d2h_all:
    limits:
      bandwidth: {expect: 182 GB/s, tolerance: 10%, source: "oracle-quickstart/oci-gpu-quickstarts"}
  bandwidth.p2p_read:
    limits:
      bandwidth: {expect: 768 GB/s, tolerance: 5%, spread: 3%, source: "oracle-quickstart/oci-gpu-quickstarts"}
  bandwidth.p2p_write:
    limits:
      bandwidth: {expect: 775 GB/s, tolerance: 5%, spread: 3%, source: "oracle-quickstart/oci-gpu-quickstarts"}
  bandwidth.p2p_both:
    limits:
      bandwidth: {expect: 1526 GB/s, tolerance: 5%, spread: 3%, source: "oracle-quickstart/oci-gpu-quickstarts"}

  # At the largest size. The 470 GB/s that is often quoted is an average over a sweep.
  nccl.all_reduce:
    cases:
      - when: {ranks: 4, min_size: 8 GiB}
        limits:
          busbw: {expect: 670 GB/s, tolerance: 5%, source: "Azure/AI-benchmarking-guide (680); oracle-quickstart/oci-gpu-quickstarts (663)"}
  nccl.all_gather:
    cases:
      - when: {ranks: 4, min_size: 8 GiB}
        limits:
          busbw: {expect: 640 GB/s, min: 560 GB/s, derived: true, source: "scaled from B200"}
  nccl.alltoall:
    cases:
      - when: {ranks: 4, min_size: 8 GiB}
        limits:
          busbw: {expect: 615 GB/s, tolerance: 7%, source: "oracle-quickstart/oci-gpu-quickstarts"}
  nccl.broadcast:
    cases:
      - when: {ranks: 4, min_size: 8 GiB}
        limits:
          busbw: {expect: 660 GB/s, min: 560 GB/s, derived: true, source: "scaled from B200"}
  nccl.reduce_scatter:
    cases:
      - when: {ranks: 4, min_size: 8 GiB}
        limits:
          busbw: {expect: 670 GB/s, min: 560 GB/s, derived: true, source: "scaled from B200"}

  stream.cpu:
    limits:
      triad: {min: 230 GB/s, spread: 20%, derived: true, source: "60% of the 384 GB/s of the slowest Grace memory"}
  lu.cpu:
    limits:
      score: {min: 10 GFLOP/s, derived: true, source: "hosts differ; learn a figure for yours"}

  # The full level.
  stream.nvidia:
    limits:
      triad: {expect: 7500 GB/s, tolerance: 5%, spread: 3%, source: "NVIDIA-Certified Hypervisors: Validating Single-Node Performance on NVIDIA GB200"}
  bandwidth.p2p_sample:
    limits:
      bandwidth: {expect: 748 GB/s, min: 630 GB/s, spread: 10%, derived: true, source: "scaled from H100"}
      bidirectional: {expect: 1410 GB/s, min: 1080 GB/s, derived: true, source: "scaled from A100"}
  hpl.gpu:
    cases:
      - when: {ranks: 4, emulated: false, min_order: 250000}
        limits:
          score: {expect: 147.6 TFLOP/s, tolerance: 7%, source: "NVIDIA-Certified Hypervisors: Validating Single-Node Performance on NVIDIA GB200"}
  hpl.mxp:
    cases:
      - when: {ranks: 4, precision: fp16, min_order: 250000}
        limits:
          score: {expect: 1690 TFLOP/s, min: 845 TFLOP/s, derived: true, source: "NVIDIA-Certified Hypervisors: Validating Single-Node Performance on NVIDIA GB200, without size or precision"}
          lu_rate: {expect: 34% of peak, min: 20% of peak, derived: true, source: "NVIDIA-Certified Hypervisors: Validating Single-Node Performance on NVIDIA GB200, without size or precision"}
      - when: {ranks: 4, precision: fp8, min_order: 250000}
        limits:
          score: {expect: 1690 TFLOP/s, min: 845 TFLOP/s, derived: true, source: "NVIDIA-Certified Hypervisors: Validating Single-Node Performance on NVIDIA GB200, without size or precision"}
          lu_rate: {expect: 22% of peak, min: 10% of peak, derived: true, source: "scaled from H100"}
  # The 1,207 GFLOP/s that is often quoted matches one GPU, not four.
  hpcg.gpu:
    cases:
      - when: {ranks: 4, min_rows: 16777216}
        limits:
          score: {expect: 70% of peak, min: 65% of peak, derived: true, source: "scaled from four B200s in mghpcc/aicr-benchmarks"}
  # The floor clears the 2.26 TFLOP/s of NVIDIA's report on hypervisors, which does not say how many cores ran.
  hpl.cpu:
    cases:
      - when: {max_ranks: 144, min_order: 50000}
        limits:
          score: {expect: 5.2 TFLOP/s, min: 2.03 TFLOP/s, warn: 4.7 TFLOP/s, derived: true, source: "NVIDIA's Grace benchmarking guide, on all cores"}
  hpcg.cpu:
    limits:
      score: {min: 20 GFLOP/s, derived: true, source: "NVIDIA/nvidia-hpcg reaches 257 on four Grace CPUs; the reference code is slower"}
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
      throughput: {expect: 13400 sample/s, min: 6400 sample/s, derived: true, source: "scaled from H200 by BF16 GEMM; the floor is an H200's speed"}
  mlperf.server:
    limits:
      throughput: {expect: 6800 sample/s, min: 3200 sample/s, derived: true, source: "scaled from H200 by BF16 GEMM; the floor is an H200's speed"}
      latency_p99: {max: 130 ms, source: "MLPerf Inference's bound for BERT"}
  llm.bench:
    with: {tensor_parallel: 4, expert_parallel: 4}
    cases:
      - when: {model: openai/gpt-oss-120b, concurrency: 500}
        limits:
          output_throughput: {expect: 38000 token/s, tolerance: 15%, warn: 34500 token/s, derived: true, source: "NVIDIA-Certified Hypervisors: Validating Single-Node Performance on NVIDIA GB200; it moves with the engine's version"}
      - when: {model: openai/gpt-oss-120b, max_concurrency: 499}
        limits:
          failed_requests: {max: 0, source: "every request must be answered"}
