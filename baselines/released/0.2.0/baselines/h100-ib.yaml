# Boards of eight H100, each GPU with its own 400 Gb/s InfiniBand port. With SHARP, all-reduce reaches about 450.
format: 1
extends: h100.yaml
node:
  nics: 8
  nic_rate: 400 Gb/s
checks:
  cluster.layout:
    with: {nodes: 2}
  cluster.tcp: {}
  burn_in.links: {}
  cluster.pair:
    with:
      run: [cluster.tcp, nccl.all_reduce, nccl.all_gather, nccl.alltoall, nccl.broadcast, rdma.write, rdma.duplex]
  cluster.all:
    with:
      run: [cluster.tcp, nccl.all_reduce, nccl.all_gather, nccl.alltoall, nccl.broadcast, hpl.gpu, training.bert]

  # The first case of each is that of h100.yaml, for one node: a list replaces the one that it extends.
  nccl.all_reduce:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 480 GB/s, tolerance: 5%, source: "Azure/AI-benchmarking-guide; ZiyanIshani/vpbenchmarking"}
      - when: {ranks: 16, nodes: 2, min_size: 8 GiB}
        limits:
          busbw: {expect: 117% of peak, tolerance: 8%, spread: 5%, source: "mit-orcd/orcd-benchmarks, two DGX H100"}
      - when: {ranks: 32, min_size: 8 GiB}
        limits:
          busbw: {expect: 330.93 GB/s, tolerance: 7%, spread: 5%, source: "ZiyanIshani/vpbenchmarking, 4 nodes"}
      - when: {min_ranks: 24, max_nodes: 16, min_size: 8 GiB}
        limits:
          busbw: {expect: 80% of peak, tolerance: 9%, spread: 5%, source: "xxrjun/nccl-tests-cluster, 10 nodes"}
      - when: {min_nodes: 2, min_size: 8 GiB}
        limits:
          busbw: {expect: 80% of peak, min: 70% of peak, spread: 5%, derived: true, source: "scaled from H100 clusters on InfiniBand"}
  nccl.all_gather:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 360 GB/s, tolerance: 7%, source: "NVIDIA/nccl-tests issues 212 and 326; stas00/ml-engineering"}
      - when: {ranks: 32, min_size: 8 GiB}
        limits:
          busbw: {expect: 323.53 GB/s, tolerance: 7%, spread: 5%, source: "ZiyanIshani/vpbenchmarking, 4 nodes"}
      - when: {min_ranks: 24, max_nodes: 16, min_size: 8 GiB}
        limits:
          busbw: {expect: 81% of peak, tolerance: 9%, spread: 5%, source: "xxrjun/nccl-tests-cluster, 10 nodes"}
      - when: {min_nodes: 2, min_size: 8 GiB}
        limits:
          busbw: {expect: 81% of peak, min: 70% of peak, spread: 5%, derived: true, source: "scaled from H100 clusters on InfiniBand"}
  nccl.alltoall:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 348 GB/s, tolerance: 7%, source: "xxrjun/nccl-tests-cluster, 10 nodes"}
      - when: {ranks: 16, nodes: 2, min_size: 8 GiB}
        limits:
          busbw: {expect: 98% of peak, tolerance: 8%, spread: 5%, source: "xxrjun/nccl-tests-cluster, 45 pairs"}
      - when: {min_ranks: 24, max_nodes: 16, min_size: 8 GiB}
        limits:
          busbw: {expect: 92% of peak, tolerance: 9%, spread: 5%, source: "xxrjun/nccl-tests-cluster, 10 nodes"}
      - when: {min_nodes: 2, min_size: 8 GiB}
        limits:
          busbw: {expect: 92% of peak, min: 60% of peak, spread: 5%, derived: true, source: "scaled from H100 clusters on InfiniBand"}
  nccl.broadcast:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 360 GB/s, tolerance: 8%, source: "NVIDIA/nccl-tests issues 212 and 326"}
      - when: {ranks: 32, min_size: 8 GiB}
        limits:
          busbw: {expect: 286.34 GB/s, tolerance: 10%, spread: 5%, source: "ZiyanIshani/vpbenchmarking, 4 nodes"}
      - when: {min_nodes: 2, min_size: 8 GiB}
        limits:
          busbw: {expect: 72% of peak, min: 55% of peak, spread: 5%, derived: true, source: "scaled from H100 clusters on InfiniBand"}
  nccl.reduce_scatter:
    cases:
      - when: {ranks: 8, min_size: 8 GiB}
        limits:
          busbw: {expect: 364 GB/s, tolerance: 7%, source: "xxrjun/nccl-tests-cluster, 10 nodes"}
      - when: {min_ranks: 24, max_nodes: 16, min_size: 8 GiB}
        limits:
          busbw: {expect: 81% of peak, tolerance: 9%, spread: 5%, source: "xxrjun/nccl-tests-cluster, 10 nodes"}
      - when: {min_nodes: 2, min_size: 8 GiB}
        limits:
          busbw: {expect: 81% of peak, min: 70% of peak, spread: 5%, derived: true, source: "scaled from H100 clusters on InfiniBand"}
  hpl.gpu:
    cases:
      - when: {ranks: 8, emulated: false, min_order: 250000}
        limits:
          score: {expect: 365 TFLOP/s, tolerance: 12%, source: "ZiyanIshani/vpbenchmarking; KempnerInstitute/nvidia-hpc-benchmarks has 8% less for each GPU"}
      - when: {min_ranks: 16, emulated: false, min_order: 250000}
        limits:
          score: {expect: 68% of peak, min: 50% of peak, derived: true, source: "scaled from one node"}
