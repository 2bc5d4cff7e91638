# An HGX or DGX board of eight H200 SXM: an H100 with more and faster memory.
format: 1
extends: h100.yaml
node:
  gpu: h200
checks:
  stream.gpu:
    limits:
      triad: {expect: 4380 GB/s, tolerance: 8%, source: "BabelStream's main branch with 2 GiB arrays, measured by this project; Azure/AI-benchmarking-guide has 4,150"}
  lu.mixed:
    limits:
      score: {expect: 85 TFLOP/s, warn: 76.5 TFLOP/s, source: "this project's probe on H200"}

  # The full level.
  stream.nvidia:
    limits:
      triad: {expect: 4480 GB/s, tolerance: null, min: 4080 GB/s, spread: 3%, derived: true, source: "scaled from H100"}
  hpcg.gpu:
    cases:
      - when: {ranks: 8, min_rows: 16777216}
        limits:
          score: {expect: 84% of peak, min: 65% of peak, derived: true, source: "scaled from H100"}
