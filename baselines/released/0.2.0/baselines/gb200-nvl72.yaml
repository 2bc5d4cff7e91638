# Whole GB200 NVL72 racks: 18 trays in each NVLink domain, and a 400 Gb/s port for each GPU.
# All-reduce's bus bandwidth rises with the ranks by its definition, so each value holds for one count.
format: 1
extends: gb200.yaml
node:
  nics: 4
  nic_rate: 400 Gb/s
checks:
  cluster.layout:
    with: {nodes: 18, nodes_per_domain: 18}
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

  # The first case of each is that of gb200.yaml, for one node: a list replaces the one that it extends.
  nccl.all_reduce:
    cases:
      - when: {ranks: 4, min_size: 8 GiB}
        limits:
          busbw: {expect: 670 GB/s, tolerance: 5%, source: "Azure/AI-benchmarking-guide (680); oracle-quickstart/oci-gpu-quickstarts (663)"}
      - when: {min_domains: 2, max_domains: 3, min_ranks: 128, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {expect: 775 GB/s, tolerance: 9%, source: "oracle-quickstart/oci-gpu-quickstarts, two and three racks"}
      - when: {min_domains: 2, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {min: 140 GB/s, derived: true, source: "it depends on the trays in each domain, and is no slower than the network alone"}
      - when: {ranks: 8, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {expect: 838.07 GB/s, tolerance: 7%, spread: 5%, source: "NVIDIA Cluster Readiness Engine, validation results, GCP GB200"}
      - when: {ranks: 16, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {expect: 882.51 GB/s, tolerance: 7%, spread: 5%, source: "NVIDIA Cluster Readiness Engine, validation results, AWS GB200"}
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
      - when: {ranks: 8, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {expect: 680.18 GB/s, tolerance: 10%, spread: 5%, source: "NVIDIA Cluster Readiness Engine, validation results, GCP GB200"}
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
      - when: {ranks: 8, mnnvl: true, min_size: 8 GiB}
        limits:
          busbw: {expect: 683.82 GB/s, tolerance: 10%, spread: 5%, source: "NVIDIA Cluster Readiness Engine, validation results, GCP GB200"}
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
