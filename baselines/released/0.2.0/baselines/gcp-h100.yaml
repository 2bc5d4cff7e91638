# H100 boards on Google Cloud, with 1,600 Gb/s of GPUDirect-TCPXO. Its NICs are not RDMA devices, so `nics`
# cannot require them: a missing one shows only in the speed of NCCL between nodes.
format: 1
extends: gcp-h100-node.yaml
checks:
  cluster.layout:
    with: {nodes: 2, nic_bandwidth: 200 Gb/s}
  cluster.tcp: {}
  burn_in.links: {}
  cluster.pair:
    with:
      run: [cluster.tcp, nccl.all_reduce, nccl.all_gather, nccl.alltoall, nccl.broadcast]
  cluster.all:
    with:
      run: [cluster.tcp, nccl.all_reduce, nccl.all_gather, nccl.alltoall, nccl.broadcast, hpl.gpu, training.bert]
  # This network has no reliable connections of the kind that perftest is run with.
  rdma.write: null
  rdma.duplex: null

  # The first case of each is that of h100.yaml, for one node: a list replaces the one that it extends.
  nccl.all_reduce:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 480 GB/s, tolerance: 5%, source: "Azure/AI-benchmarking-guide; ZiyanIshani/vpbenchmarking"}
      - when: {ranks: 16, min_size: 8 GiB}
        limits:
          busbw: {expect: 337.09 GB/s, tolerance: 7%, spread: 5%, source: "NVIDIA Cluster Readiness Engine, validation results, GCP H100"}
      - when: {min_nodes: 2, min_size: 8 GiB}
        limits:
          busbw: {expect: 80% of peak, min: 70% of peak, spread: 5%, derived: true, source: "scaled from H100 clusters on InfiniBand"}
  nccl.all_gather:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 360 GB/s, tolerance: 7%, source: "NVIDIA/nccl-tests issues 212 and 326; stas00/ml-engineering"}
      - when: {ranks: 16, min_size: 8 GiB}
        limits:
          busbw: {expect: 189.27 GB/s, tolerance: 7%, spread: 5%, source: "NVIDIA Cluster Readiness Engine, validation results, GCP H100"}
      - when: {min_nodes: 2, min_size: 8 GiB}
        limits:
          busbw: {expect: 81% of peak, min: 70% of peak, spread: 5%, derived: true, source: "scaled from H100 clusters on InfiniBand"}
  nccl.alltoall:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 348 GB/s, tolerance: 7%, source: "xxrjun/nccl-tests-cluster, 10 nodes"}
      - when: {ranks: 16, min_size: 8 GiB}
        limits:
          busbw: {expect: 40.16 GB/s, tolerance: 7%, spread: 5%, source: "NVIDIA Cluster Readiness Engine, validation results, GCP H100"}
      - when: {min_nodes: 2, min_size: 8 GiB}
        limits:
          busbw: {expect: 92% of peak, min: 60% of peak, spread: 5%, derived: true, source: "scaled from H100 clusters on InfiniBand"}
  nccl.broadcast:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 360 GB/s, tolerance: 8%, source: "NVIDIA/nccl-tests issues 212 and 326"}
      - when: {min_nodes: 2, min_size: 8 GiB}
        limits:
          busbw: {expect: 72% of peak, min: 55% of peak, spread: 5%, derived: true, source: "scaled from H100 clusters on InfiniBand"}
  hpl.gpu:
    cases:
      - when: {ranks: 8, emulated: false, min_order: 250000}
        limits:
          score: {expect: 365 TFLOP/s, tolerance: 12%, source: "ZiyanIshani/vpbenchmarking; KempnerInstitute/nvidia-hpc-benchmarks has 8% less for each GPU"}
      - when: {min_ranks: 16, emulated: false, min_order: 250000}
        limits:
          score: {expect: 68% of peak, min: 50% of peak, derived: true, source: "scaled from one node"}
