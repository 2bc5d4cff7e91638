# GB200 trays on AWS, with 1,600 Gb/s of EFA.
format: 1
extends: gb200.yaml
node:
  pcie_generation: 5  # as on a healthy p6e instance
  pcie_width: 16
  # The EFA devices that NVIDIA's Cluster Readiness Engine asks for. No rate is given, because an instance
  # may be launched with eight of 200 Gb/s instead of four of 400.
  nics: 4
checks:
  cluster.layout:
    with: {nodes: 2, nic_bandwidth: 400 Gb/s}
  cluster.tcp: {}
  burn_in.links: {}
  cluster.pair:
    with:
      run: [cluster.tcp, nccl.all_reduce, nccl.all_gather, nccl.alltoall, nccl.broadcast]
  cluster.domain:
    with:
      run: [nccl.all_reduce, nccl.all_gather, nccl.alltoall, nccl.broadcast]
  cluster.all:
    with:
      run: [cluster.tcp, nccl.all_reduce, nccl.all_gather, nccl.alltoall, nccl.broadcast, hpl.gpu, training.bert]
  # This network has no reliable connections of the kind that perftest is run with.
  rdma.write: null
  rdma.duplex: null

  # The first case of each is that of gb200.yaml, for one node: a list replaces the one that it extends.
  nccl.all_reduce:
    cases:
      - when: {ranks: 4, min_size: 8 GiB}
        limits:
          busbw: {expect: 670 GB/s, tolerance: 5%, source: "Azure/AI-benchmarking-guide (680); oracle-quickstart/oci-gpu-quickstarts (663)"}
      - when: {min_domains: 2, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {min: 140 GB/s, derived: true, source: "it depends on the trays in each domain, and is no slower than the network alone"}
      - when: {ranks: 16, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {expect: 882.51 GB/s, tolerance: 7%, spread: 5%, source: "NVIDIA Cluster Readiness Engine, validation results, AWS GB200"}
      - when: {ranks: 16, mnnvl: false, min_size: 8 GiB}
        limits:
          busbw: {expect: 191.4 GB/s, tolerance: 7%, spread: 5%, source: "NVIDIA Cluster Readiness Engine, validation results, AWS GB200"}
      - when: {min_nodes: 2, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {expect: 93% of peak, min: 70% of peak, spread: 5%, derived: true, source: "scaled from two GB200 trays"}
      - when: {min_nodes: 2, mnnvl: false, min_size: 8 GiB}
        limits:
          busbw: {expect: 80% of peak, min: 70% of peak, spread: 5%, derived: true, source: "scaled from H100 clusters on InfiniBand"}
  nccl.all_gather:
    cases:
      - when: {ranks: 4, min_size: 8 GiB}
        limits:
          busbw: {expect: 640 GB/s, min: 560 GB/s, derived: true, source: "scaled from B200"}
      - when: {min_domains: 2, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {min: 140 GB/s, derived: true, source: "it depends on the trays in each domain, and is no slower than the network alone"}
      - when: {ranks: 16, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {expect: 609.28 GB/s, tolerance: 7%, spread: 5%, source: "NVIDIA Cluster Readiness Engine, validation results, AWS GB200"}
      - when: {ranks: 16, mnnvl: false, min_size: 8 GiB}
        limits:
          busbw: {expect: 191.26 GB/s, tolerance: 7%, spread: 5%, source: "NVIDIA Cluster Readiness Engine, validation results, AWS GB200"}
      - when: {min_nodes: 2, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {expect: 76% of peak, min: 60% of peak, spread: 5%, derived: true, source: "scaled from two GB200 trays"}
      - when: {min_nodes: 2, mnnvl: false, min_size: 8 GiB}
        limits:
          busbw: {expect: 81% of peak, min: 70% of peak, spread: 5%, derived: true, source: "scaled from H100 clusters on InfiniBand"}
  nccl.alltoall:
    cases:
      - when: {ranks: 4, min_size: 8 GiB}
        limits:
          busbw: {expect: 615 GB/s, tolerance: 7%, source: "oracle-quickstart/oci-gpu-quickstarts"}
      - when: {min_domains: 2, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {min: 30 GB/s, derived: true, source: "it depends on the trays in each domain, and is no slower than the network alone"}
      - when: {ranks: 16, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {expect: 568.66 GB/s, tolerance: 7%, spread: 5%, source: "NVIDIA Cluster Readiness Engine, validation results, AWS GB200"}
      - when: {ranks: 16, mnnvl: false, min_size: 8 GiB}
        limits:
          busbw: {expect: 58.15 GB/s, tolerance: 7%, spread: 5%, source: "NVIDIA Cluster Readiness Engine, validation results, AWS GB200"}
      - when: {min_nodes: 2, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {expect: 73% of peak, min: 55% of peak, spread: 5%, derived: true, source: "scaled from two GB200 trays"}
      - when: {min_nodes: 2, mnnvl: false, min_size: 8 GiB}
        limits:
          busbw: {expect: 92% of peak, min: 60% of peak, spread: 5%, derived: true, source: "scaled from H100 clusters on InfiniBand"}
  nccl.broadcast:
    cases:
      - when: {ranks: 4, min_size: 8 GiB}
        limits:
          busbw: {expect: 660 GB/s, min: 560 GB/s, derived: true, source: "scaled from B200"}
      - when: {min_domains: 2, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {min: 110 GB/s, derived: true, source: "it depends on the trays in each domain, and is no slower than the network alone"}
      - when: {min_nodes: 2, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {expect: 76% of peak, min: 55% of peak, spread: 5%, derived: true, source: "scaled from two GB200 trays"}
      - when: {min_nodes: 2, mnnvl: false, min_size: 8 GiB}
        limits:
          busbw: {expect: 72% of peak, min: 55% of peak, spread: 5%, derived: true, source: "scaled from H100 clusters on InfiniBand"}
  hpl.gpu:
    cases:
      - when: {ranks: 4, emulated: false, min_order: 250000}
        limits:
          score: {expect: 147.6 TFLOP/s, tolerance: 7%, source: "NVIDIA-Certified Hypervisors: Validating Single-Node Performance on NVIDIA GB200"}
      - when: {min_ranks: 8, emulated: false, min_order: 250000}
        limits:
          score: {expect: 92% of peak, min: 65% of peak, derived: true, source: "scaled from one node"}
