# GB300 trays on AWS, with RoCE. The rate of the NICs is inferred from the 376 GB/s that a tray carries.
format: 1
extends: gb300.yaml
node:
  nics: 8  # the RoCE devices that NVIDIA's Cluster Readiness Engine asks for
checks:
  cluster.layout:
    with: {nodes: 2, nic_bandwidth: 800 Gb/s}
  cluster.tcp: {}
  burn_in.links: {}
  cluster.pair:
    with:
      run: [cluster.tcp, nccl.all_reduce, nccl.all_gather, nccl.alltoall, nccl.broadcast, rdma.write, rdma.duplex]
  cluster.domain:
    with:
      run: [nccl.all_reduce, nccl.all_gather, nccl.alltoall, nccl.broadcast]
  cluster.all:
    with:
      run: [cluster.tcp, nccl.all_reduce, nccl.all_gather, nccl.alltoall, nccl.broadcast, hpl.gpu, training.bert]

  # The first case of each is that of gb300.yaml, for one node: a list replaces the one that it extends.
  nccl.all_reduce:
    cases:
      - when: {ranks: 4, min_size: 8 GiB}
        limits:
          busbw: {expect: 685 GB/s, tolerance: 5%, source: "oracle-quickstart/oci-gpu-quickstarts"}
      - when: {min_domains: 2, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {min: 280 GB/s, derived: true, source: "it depends on the trays in each domain, and is no slower than the network alone"}
      - when: {ranks: 8, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {expect: 842 GB/s, tolerance: 7%, spread: 5%, source: "oracle-quickstart/oci-gpu-quickstarts, two trays"}
      - when: {ranks: 32, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {expect: 923.32 GB/s, tolerance: 7%, spread: 5%, source: "NVIDIA Cluster Readiness Engine, validation results, AWS GB300"}
      - when: {ranks: 32, mnnvl: false, min_size: 8 GiB}
        limits:
          busbw: {expect: 376.01 GB/s, tolerance: 7%, spread: 5%, source: "NVIDIA Cluster Readiness Engine, validation results, AWS GB300"}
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
          busbw: {min: 280 GB/s, derived: true, source: "it depends on the trays in each domain, and is no slower than the network alone"}
      - when: {ranks: 32, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {expect: 698.74 GB/s, tolerance: 7%, spread: 5%, source: "NVIDIA Cluster Readiness Engine, validation results, AWS GB300"}
      - when: {ranks: 32, mnnvl: false, min_size: 8 GiB}
        limits:
          busbw: {expect: 365.68 GB/s, tolerance: 7%, spread: 5%, source: "NVIDIA Cluster Readiness Engine, validation results, AWS GB300"}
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
          busbw: {min: 60 GB/s, derived: true, source: "it depends on the trays in each domain, and is no slower than the network alone"}
      - when: {ranks: 8, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {expect: 685 GB/s, tolerance: 7%, spread: 5%, source: "oracle-quickstart/oci-gpu-quickstarts, two trays"}
      - when: {ranks: 32, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {expect: 678.57 GB/s, tolerance: 7%, spread: 5%, source: "NVIDIA Cluster Readiness Engine, validation results, AWS GB300"}
      - when: {ranks: 32, mnnvl: false, min_size: 8 GiB}
        limits:
          busbw: {expect: 85.62 GB/s, tolerance: 7%, spread: 5%, source: "NVIDIA Cluster Readiness Engine, validation results, AWS GB300"}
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
          busbw: {min: 220 GB/s, derived: true, source: "it depends on the trays in each domain, and is no slower than the network alone"}
      - when: {min_nodes: 2, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {expect: 76% of peak, min: 55% of peak, spread: 5%, derived: true, source: "scaled from two GB200 trays"}
      - when: {min_nodes: 2, mnnvl: false, min_size: 8 GiB}
        limits:
          busbw: {expect: 72% of peak, min: 55% of peak, spread: 5%, derived: true, source: "scaled from H100 clusters on InfiniBand"}
  hpl.gpu:
    cases:
      - when: {ranks: 4, emulated: false, min_order: 150000}
        limits:
          score: {expect: 92% of peak, min: 40% of peak, derived: true, source: "scaled from GB200; the peak itself is unconfirmed"}
      - when: {min_ranks: 8, emulated: false, min_order: 150000}
        limits:
          score: {expect: 92% of peak, min: 30% of peak, derived: true, source: "scaled from one node"}
