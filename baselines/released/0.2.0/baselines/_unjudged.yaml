# What every GPU node runs. With no limits, health and correctness are judged and speeds only reported:
# `auto` picks this file for hardware that no shipped baseline fits. The NVIDIA baselines add limits to it.
format: 1
extends: _inspections.yaml
checks:
  gemm.fp64: {}
  gemm.fp32: {}
  gemm.tf32: {}
  gemm.bf16: {}
  gemm.fp16: {}
  stream.gpu: {}
  lu.fp64: {}
  lu.mixed: {}
  memory.pattern: {}
  memory.corruption: {}
  compute.sm: {}
  bandwidth.h2d: {}
  bandwidth.d2h: {}
  topology.host_bandwidth: {}
  nccl.all_reduce: {}
  nccl.over_nics: {}
  stream.cpu: {}
  lu.cpu: {}
  storage.speed: {}

  # The full level.
  stream.nvidia: {}
  hpl.gpu: {}
  hpl.cpu: {}
  hpcg.gpu: {}
  hpcg.cpu: {}
  dcgm.diag: {}
  gpu_burn: {}
  training.bert: {}
  mlperf.offline: {}
  mlperf.server: {}

  # On request, with --gpucert-burn-in.
  burn_in.gpu: {}
