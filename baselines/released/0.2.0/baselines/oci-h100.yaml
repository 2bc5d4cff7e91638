# OCI's BM.GPU.H100.8, as oracle-quickstart/oci-gpu-quickstarts describes it: two RoCE ports of 200 Gb/s for
# each GPU. That guide gives no speeds, so the limits are those of InfiniBand at the same rate.
format: 1
extends: h100-ib.yaml
node:
  cpus: 112
  nics: 16
  nic_rate: 200 Gb/s
checks:
  cluster.layout:
    with: {nic_bandwidth: 400 Gb/s}
