format: 1
path: [/opt/nccl-tests/build]
tools:
  nvbandwidth: bin/nvbandwidth
environment:
  NCCL_IB_HCA: mlx5
  NCCL_MNNVL_ENABLE: 1
  OMP_PROC_BIND: true
parts: parts.yaml
container:
  runtime: apptainer
  image: /images/hpc-benchmarks.sif
  folder: /workspace
  arguments: [--cleanenv]
launcher:
  arguments: [--mca, btl_base_verbose, 0]
workloads:
  models:
    bert: /models/bert
  server:
    command: [vllm, serve, --port, "{port}"]
    api_key_variable: SERVER_KEY
    startup: 10 min
  trtllm_options: /site/trtllm.yaml
  squad: {model: bert, data: /data/dev-v1.1.json}
  training: {command: [./train.sh], folder: /site/training}
  mlperf_training: {command: [./run_and_time.sh], folder: /site/mlperf}
cluster:
  launcher: srun
  arguments: [--partition=gpu]
  python: /opt/venv/bin/python
  at_once: 64
  patience: 90 s
  node_deadline: 2 h
  port: 29000
