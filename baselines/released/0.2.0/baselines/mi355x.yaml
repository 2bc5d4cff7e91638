# A board of eight MI355X, for `gpucert judge`.
format: 1
extends: mi300x.yaml
node:
  gpu: mi355x
checks:
  stream.gpu:
    limits:
      triad: {expect: 5960 GB/s, min: 4770 GB/s, derived: true, source: "scaled from MI300X"}
  nccl.all_reduce:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 407 GB/s, tolerance: 9%, source: "oracle-quickstart/oci-gpu-quickstarts; ROCm/system-acceptance-docs asks for 350"}
  nccl.alltoall:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 361 GB/s, tolerance: 9%, source: "oracle-quickstart/oci-gpu-quickstarts"}
  nccl.all_gather:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 400 GB/s, min: 320 GB/s, derived: true, source: "scaled from all-reduce"}
  nccl.reduce_scatter:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 400 GB/s, min: 320 GB/s, derived: true, source: "scaled from all-reduce"}
  hpl.gpu:
    cases:
      - when: {ranks: 8, min_order: 350000}
        limits:
          score: {expect: 68% of peak, min: 45% of peak, derived: true, source: "scaled from H100"}
