# One H100 SXM, as passed through to a VM: no NVLink, and no speed for NCCL to measure.
format: 1
extends: h100.yaml
node:
  gpus: 1
  nvlinks_per_gpu: null
  fabric: none
checks:
  bandwidth.h2d_all: null
  bandwidth.d2h_all: null
  bandwidth.p2p_read: null
  bandwidth.p2p_write: null
  bandwidth.p2p_both: null

  nccl.all_reduce:
    cases: null
    limits:
      wrong: {max: 0, source: "values must arrive intact"}
  nccl.all_gather:
    cases: null
    limits:
      wrong: {max: 0, source: "values must arrive intact"}
  nccl.alltoall:
    cases: null
    limits:
      wrong: {max: 0, source: "values must arrive intact"}
  nccl.broadcast:
    cases: null
    limits:
      wrong: {max: 0, source: "values must arrive intact"}
  nccl.reduce_scatter:
    cases: null
    limits:
      wrong: {max: 0, source: "values must arrive intact"}

  stream.cpu:
    limits:
      triad: {min: 5 GB/s, derived: true, source: "such a VM has few cores"}

  # The full level.
  bandwidth.p2p_sample:
    limits:
      bandwidth: null
      bidirectional: null
      local_copy: {expect: 2600 GB/s, min: 1675 GB/s, derived: true, source: "scaled from A100"}
  hpl.gpu:
    cases:
      - when: {ranks: 1, emulated: false, min_order: 90000}
        limits:
          score: {expect: 42 TFLOP/s, tolerance: 10%, source: "KempnerInstitute/nvidia-hpc-benchmarks, on an H100"}
  hpl.mxp:
    cases:
      - when: {ranks: 1, precision: fp16, min_order: 65000}
        limits:
          score: {expect: 46 TFLOP/s, min: 20 TFLOP/s, derived: true, source: "scaled from eight H100s; refinement runs on the host, and hosts differ"}
          lu_rate: {expect: 25% of peak, min: 15% of peak, derived: true, source: "KempnerInstitute/nvidia-hpc-benchmarks reaches 22 to 25%; ZiyanIshani/vpbenchmarking 32%"}
      - when: {ranks: 1, precision: fp8, min_order: 65000}
        limits:
          score: {expect: 39 TFLOP/s, min: 20 TFLOP/s, derived: true, source: "scaled from eight H100s; refinement runs on the host, and hosts differ"}
          lu_rate: {expect: 22% of peak, min: 10% of peak, derived: true, source: "scaled from eight H100s"}
  hpcg.gpu:
    cases:
      - when: {ranks: 1, min_rows: 16777216}
        limits:
          score: {expect: 515 GFLOP/s, tolerance: 7%, source: "KempnerInstitute/nvidia-hpc-benchmarks; ZiyanIshani/vpbenchmarking (523)"}
  rdma.write: null
  rdma.duplex: null

  training.bert:
    limits:
      scaling_efficiency: null
  mlperf.offline:
    limits:
      throughput: {expect: 1604 sample/s, min: 1200 sample/s, derived: true, source: "this project's run on one H200"}
  mlperf.server:
    limits:
      throughput: {expect: 811 sample/s, min: 600 sample/s, derived: true, source: "this project's run on one H200"}
  llm.bench: null
