# One AWS p5.48xlarge. Each GPU has PCIe Gen5 x16 to its own switch, but the switch has only Gen4 x8 to its CPU.
format: 1
extends: h100.yaml
checks:
  bandwidth.h2d:
    limits:
      bandwidth: {expect: 14.2 GB/s, min: 12.8 GB/s, warn: null, source: "Hugging Face's Smol Training Playbook"}
  bandwidth.d2h:
    limits:
      bandwidth: {expect: 14.2 GB/s, min: 11 GB/s, warn: null, derived: true, source: "the same link as to the GPU"}
  bandwidth.h2d_all:
    limits:
      bandwidth: {expect: 14.2 GB/s, min: 7 GB/s, derived: true, source: "each GPU has its own link, but four share a CPU"}
  bandwidth.d2h_all:
    limits:
      bandwidth: {expect: 14.2 GB/s, min: 7 GB/s, derived: true, source: "each GPU has its own link, but four share a CPU"}
