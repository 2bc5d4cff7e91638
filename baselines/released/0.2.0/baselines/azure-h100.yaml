# ND H100 v5 machines on Azure, as Azure/azurehpc-health-checks describes them.
format: 1
extends: h100-ib.yaml
node:
  cpus: 96
  cpu_numa_nodes: 2
  gpu_numa_nodes: [0, 0, 0, 0, 1, 1, 1, 1]
checks:
  topology.nics: null  # the guest sees no PCIe switches; Azure describes them to NCCL in a file
