# One A3 machine with eight H100s on Google Cloud.
format: 1
extends: h100.yaml
node:
  pcie_generation: 4  # these hosts give the GPUs no more
checks:
  bandwidth.h2d:
    limits:
      bandwidth: {expect: 26.3 GB/s, min: 21 GB/s, warn: 23.7 GB/s, derived: true, source: "the same PCIe Gen4 x16 as on A100"}
  bandwidth.d2h:
    limits:
      bandwidth: {expect: 26.3 GB/s, min: 21 GB/s, warn: 23.7 GB/s, derived: true, source: "the same PCIe Gen4 x16 as on A100"}
  bandwidth.h2d_all:
    limits:
      bandwidth: {expect: 26.3 GB/s, min: 6 GB/s, derived: true, source: "scaled from A100; four GPUs may share one PCIe switch"}
  bandwidth.d2h_all:
    limits:
      bandwidth: {expect: 22 GB/s, min: 5 GB/s, derived: true, source: "scaled from H800; four GPUs may share one PCIe switch"}
