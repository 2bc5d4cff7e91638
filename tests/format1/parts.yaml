format: 1
parts:
  x100:
    title: Example X100
    pci_ids: ["10de:abcd"]
    sms: 100
    clock: 2 GHz
    peaks: {fp32: 50 TFLOP/s, bf16: 1.2 PFLOP/s}
    boost: 10%
    memory: 96 GiB
    memory_bandwidth: 4 TB/s
    power: 600 W
    nvlink_generation: 4
    nvlinks: 18
    nvlink_bandwidth: 25 GB/s
    switch_reduction: true
    multi_node_nvlink: false
    host_link: pcie
    pcie_generation: 5
    pcie_width: 16
    host_bandwidth: 63 GB/s
    form_factor: sxm
    source: made up
