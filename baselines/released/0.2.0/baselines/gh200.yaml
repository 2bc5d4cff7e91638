# One GH200 superchip with 96 GB: an H100 with faster memory, joined to one Grace CPU by C2C.
format: 1
extends: h100-1gpu.yaml
node:
  gpu: gh200
checks:
  stream.gpu:
    limits:
      triad: {expect: 3610 GB/s, tolerance: 12%, derived: true, source: "scaled from H100"}
  # Grace's memory sets the pace of a copy, and the modules with 120 and 480 GB differ in it.
  bandwidth.h2d:
    limits:
      bandwidth: {expect: 370 GB/s, min: 300 GB/s, warn: 335 GB/s, derived: true, source: "a public log of nvbandwidth 0.6"}
  bandwidth.d2h:
    limits:
      bandwidth: {expect: 295 GB/s, min: 240 GB/s, warn: 267 GB/s, derived: true, source: "a public log of nvbandwidth 0.6"}
  stream.cpu:
    limits:
      triad: {min: 230 GB/s, derived: true, source: "60% of the 384 GB/s of the slowest Grace memory"}

  # The full level.
  stream.nvidia:
    limits:
      triad: {expect: 3730 GB/s, tolerance: 10%, derived: true, source: "scaled from H100"}
