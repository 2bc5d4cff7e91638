# A board of eight MI300X, for `gpucert judge` on logs of rccl-tests, rocHPL and BabelStream.
# Live runs on AMD GPUs are not supported.
format: 1
node:
  gpu: mi300x
  gpus: 8
checks:
  inventory.driver: {}
  stream.gpu:
    limits:
      triad: {expect: 3948 GB/s, min: 3885 GB/s, source: "the floor in ROCm/system-acceptance-docs"}
  nccl.all_reduce:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 330 GB/s, min: 304 GB/s, source: "the floor in ROCm/system-acceptance-docs; oracle-quickstart/oci-gpu-quickstarts"}
  nccl.alltoall:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 293 GB/s, min: 235 GB/s, derived: true, source: "scaled from MI355X"}
  nccl.all_gather:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 325 GB/s, min: 260 GB/s, derived: true, source: "scaled from all-reduce"}
  nccl.reduce_scatter:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 325 GB/s, min: 260 GB/s, derived: true, source: "scaled from all-reduce"}
  hpl.gpu:
    cases:
      - when: {ranks: 8, min_order: 350000}
        limits:
          score: {expect: 34% of peak, min: 20% of peak, derived: true, source: "H100's share, of the vector FP64 peak, which is half of the matrix peak"}
