# A board of eight MI325X, for `gpucert judge`: an MI300X with more and faster memory.
format: 1
extends: mi300x.yaml
node:
  gpu: mi325x
checks:
  stream.gpu:
    limits:
      triad: {expect: 4470 GB/s, min: 3885 GB/s, derived: true, source: "scaled from MI300X, whose floor it must clear"}
