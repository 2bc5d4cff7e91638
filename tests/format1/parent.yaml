format: 1
node:
  gpu: gb200
  gpus: 4
  cpu_numa_nodes: 2
  nvlinks_per_gpu: 18
  fabric: mnnvl
  gpu_numa_nodes: [0, 0, 1, 1]
  cpus: 144
  memory: 900 GiB
  power_limit: 1200 W
  pcie_generation: 4
  pcie_width: 1
  nics: 4
  nic_names: [mlx5_0, mlx5_1, mlx5_2, mlx5_3]
  nic_rate: 400 Gb/s
checks:
  gemm.fp32:
    limits:
      rate: {expect: 72.5 TFLOP/s, tolerance: 9%, spread: 30%}
  gemm.fp4:
    limits:
      rate: {min: 50% of peak, derived: true}
