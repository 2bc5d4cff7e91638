format: 1
extends: parent.yaml
checks:
  gemm.fp32:
    limits:
      rate: {tolerance: 5 %, source: "our first rack"}
  gemm.fp4: null
  gemm.bf16:
    limits:
      rate: {min: 50% of peak, derived: true}
  stream.gpu:
    level: standard
    limits:
      triad:
        min: 7,000 GB/sec
        warn: 7.4 TB/s
  nccl.all_reduce:
    with: {max_size: 8 GiB}
    limits:
      wrong: {max: 0}
    cases:
      - when: {ranks: 4, min_size: 8 GiB}
        limits:
          busbw: {expect: 670 GB/s, tolerance: 5%}
      - when: {min_ranks: 8, mnnvl: true}
        limits:
          busbw: {min: 800 GB/s}
  site.scratch:
    level: full
    limits:
      write: {min: 1 GB/s}
waivers:
  - {check: gemm.fp32, part: node01, reason: "RMA 1234 open", until: 2099-01-31}
