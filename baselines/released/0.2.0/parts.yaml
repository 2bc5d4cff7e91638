# Datasheet values for one GPU. Peaks are dense: datasheets print twice as much "with sparsity".
# Memory is what NVML reports. Link rates are payload line rates, one way: datasheets add both ways.
# `clock` is the highest. `boost` is how far it lies above the one that the peaks assume, rounded up.
# The clocks of A100, H100 SXM, B200, GB200, GB300 and L40S are those of real nodes in NVIDIA/k8s-test-infra, the
# H200's was read from one, and AMD's are in stas00/ml-engineering. A test holds each against the FP32 peak.
# NVIDIA's PCI ids are those in the README of NVIDIA/open-gpu-kernel-modules, AMD's those in pci.ids.
parts:
  a100:
    title: NVIDIA A100 SXM 80 GB
    pci_ids: ["10de:20b2"]
    sms: 108
    clock: 1410 MHz
    peaks: &a100 {fp64: 19.5 TFLOP/s, fp32: 19.5 TFLOP/s, tf32: 156 TFLOP/s, bf16: 312 TFLOP/s,
                  fp16: 312 TFLOP/s, int8: 624 TFLOP/s}
    boost: 1%
    memory: 81920 MiB
    memory_bandwidth: 2039 GB/s
    power: 400 W
    nvlink_generation: 3
    nvlinks: 12
    nvlink_bandwidth: 25 GB/s
    pcie_generation: 4
    pcie_width: 16
    host_bandwidth: 31.5 GB/s
    form_factor: sxm
    source: NVIDIA's A100 datasheet, as transcribed in stas00/ml-engineering. The memory size is nominal.

  a100-40gb:
    title: NVIDIA A100 SXM 40 GB
    pci_ids: ["10de:20b0"]
    sms: 108
    clock: 1410 MHz
    peaks: *a100
    boost: 1%
    memory: 40960 MiB
    memory_bandwidth: 1555 GB/s
    power: 400 W
    nvlink_generation: 3
    nvlinks: 12
    nvlink_bandwidth: 25 GB/s
    pcie_generation: 4
    pcie_width: 16
    host_bandwidth: 31.5 GB/s
    form_factor: sxm
    source: NVIDIA's A100 datasheet, as transcribed in stas00/ml-engineering; memory from NVIDIA/k8s-test-infra.

  a100-pcie:
    title: NVIDIA A100 PCIe 80 GB
    pci_ids: ["10de:20b5"]
    sms: 108
    clock: 1410 MHz
    peaks: *a100
    boost: 1%
    memory: 81920 MiB
    memory_bandwidth: 1935 GB/s
    power: 300 W
    nvlink_generation: 3
    nvlinks: 12
    nvlink_bandwidth: 25 GB/s
    pcie_generation: 4
    pcie_width: 16
    host_bandwidth: 31.5 GB/s
    form_factor: pcie
    source: NVIDIA's A100 datasheet, as transcribed in stas00/ml-engineering; memory from ollama/ollama issue 4814.

  a100-pcie-40gb:
    title: NVIDIA A100 PCIe 40 GB
    pci_ids: ["10de:20f1"]
    sms: 108
    clock: 1410 MHz
    peaks: *a100
    boost: 1%
    memory: 40960 MiB
    memory_bandwidth: 1555 GB/s
    power: 250 W
    nvlink_generation: 3
    nvlinks: 12
    nvlink_bandwidth: 25 GB/s
    pcie_generation: 4
    pcie_width: 16
    host_bandwidth: 31.5 GB/s
    form_factor: pcie
    source: NVIDIA's A100 datasheet, as transcribed in stas00/ml-engineering. Memory and power are unconfirmed.

  h100:
    title: NVIDIA H100 SXM
    pci_ids: ["10de:2330"]
    sms: 132
    clock: 1980 MHz
    peaks: &hopper {fp64: 66.9 TFLOP/s, fp32: 66.9 TFLOP/s, tf32: 495 TFLOP/s, bf16: 989 TFLOP/s,
                    fp16: 989 TFLOP/s, fp8: 1979 TFLOP/s, int8: 1979 TFLOP/s}
    boost: 9%
    memory: 81559 MiB
    memory_bandwidth: 3350 GB/s
    power: 700 W
    nvlink_generation: 4
    nvlinks: 18
    nvlink_bandwidth: 25 GB/s
    switch_reduction: true
    pcie_generation: 5
    pcie_width: 16
    host_bandwidth: 63 GB/s
    form_factor: sxm
    source: NVIDIA's H100 datasheet, as transcribed in stas00/ml-engineering; memory from NVIDIA/k8s-test-infra.

  h100-pcie:
    title: NVIDIA H100 PCIe
    pci_ids: ["10de:2331"]
    sms: 114
    clock: 1755 MHz
    peaks: {fp64: 51 TFLOP/s, fp32: 51 TFLOP/s, tf32: 378 TFLOP/s, bf16: 756 TFLOP/s,
            fp16: 756 TFLOP/s, fp8: 1513 TFLOP/s, int8: 1513 TFLOP/s}
    boost: 9%
    memory: 81559 MiB
    memory_bandwidth: 2000 GB/s
    power: 350 W
    nvlink_generation: 4
    nvlinks: 12
    nvlink_bandwidth: 25 GB/s
    pcie_generation: 5
    pcie_width: 16
    host_bandwidth: 63 GB/s
    form_factor: pcie
    source: NVIDIA's H100 datasheet, as transcribed in stas00/ml-engineering. SMs and memory are unconfirmed.

  h100-nvl:
    title: NVIDIA H100 NVL
    pci_ids: ["10de:2321"]
    sms: 132
    clock: 1785 MHz
    peaks: {fp64: 60 TFLOP/s, fp32: 60 TFLOP/s, tf32: 418 TFLOP/s, bf16: 835 TFLOP/s,
            fp16: 835 TFLOP/s, fp8: 1671 TFLOP/s, int8: 1671 TFLOP/s}
    boost: 16%
    memory: 95830 MiB
    memory_bandwidth: 3938 GB/s
    power: 400 W
    nvlink_generation: 4
    nvlinks: 12
    nvlink_bandwidth: 25 GB/s
    pcie_generation: 5
    pcie_width: 16
    host_bandwidth: 63 GB/s
    form_factor: pcie
    source: Public copies of NVIDIA's H100 NVL datasheet, with its sparse peaks halved.

  h200:
    title: NVIDIA H200 SXM
    pci_ids: ["10de:2335"]
    sms: 132
    clock: 1980 MHz
    peaks: *hopper
    boost: 9%
    memory: 143771 MiB
    memory_bandwidth: 4800 GB/s
    power: 700 W
    nvlink_generation: 4
    nvlinks: 18
    nvlink_bandwidth: 25 GB/s
    switch_reduction: true
    pcie_generation: 5
    pcie_width: 16
    host_bandwidth: 63 GB/s
    form_factor: sxm
    source: NVIDIA's H200 datasheet, as transcribed in stas00/ml-engineering; memory read from a real H200.

  gh200:
    title: NVIDIA GH200 96 GB
    pci_ids: ["10de:2342"]
    sms: 132
    clock: 1980 MHz
    peaks: *hopper
    boost: 9%
    memory: 97871 MiB
    memory_bandwidth: 4000 GB/s
    power: 900 W
    nvlink_generation: 4
    nvlinks: 18
    nvlink_bandwidth: 25 GB/s
    switch_reduction: true
    multi_node_nvlink: true
    host_link: c2c
    host_bandwidth: 450 GB/s
    form_factor: superchip
    source: NVIDIA's GH200 datasheet, as transcribed in stas00/ml-engineering. The memory size is unconfirmed.

  gh200-144gb:
    title: NVIDIA GH200 144 GB
    pci_ids: ["10de:2348"]
    sms: 132
    clock: 1980 MHz
    peaks: *hopper
    boost: 9%
    memory: 143771 MiB
    memory_bandwidth: 4900 GB/s
    power: 900 W
    nvlink_generation: 4
    nvlinks: 18
    nvlink_bandwidth: 25 GB/s
    switch_reduction: true
    multi_node_nvlink: true
    host_link: c2c
    host_bandwidth: 450 GB/s
    form_factor: superchip
    source: NVIDIA's GH200 datasheet, as transcribed in stas00/ml-engineering. The memory size is the H200's.

  b200:
    title: NVIDIA B200 (HGX)
    pci_ids: ["10de:2901"]
    sms: 148
    clock: 1965 MHz
    peaks: {fp64: 37 TFLOP/s, fp32: 75 TFLOP/s, tf32: 1125 TFLOP/s, bf16: 2250 TFLOP/s,
            fp16: 2250 TFLOP/s, fp8: 4500 TFLOP/s, fp4: 9000 TFLOP/s, int8: 4500 TFLOP/s}
    boost: 7%
    memory: 183359 MiB
    memory_bandwidth: 7700 GB/s
    power: 1000 W
    nvlink_generation: 5
    nvlinks: 18
    nvlink_bandwidth: 50 GB/s
    switch_reduction: true
    pcie_generation: 5
    pcie_width: 16
    host_bandwidth: 63 GB/s
    form_factor: sxm
    source: Public copies of NVIDIA's Blackwell datasheet; memory from NVIDIA/k8s-test-infra.

  gb200:
    title: NVIDIA GB200
    pci_ids: ["10de:2941"]
    sms: 152
    clock: 2062 MHz
    peaks: {fp64: 40 TFLOP/s, fp32: 80 TFLOP/s, tf32: 1250 TFLOP/s, bf16: 2500 TFLOP/s,
            fp16: 2500 TFLOP/s, fp8: 5000 TFLOP/s, fp4: 10000 TFLOP/s, int8: 5000 TFLOP/s}
    boost: 4%
    memory: 189471 MiB
    memory_bandwidth: 8000 GB/s
    power: 1200 W
    nvlink_generation: 5
    nvlinks: 18
    nvlink_bandwidth: 50 GB/s
    switch_reduction: true
    multi_node_nvlink: true
    host_link: c2c
    host_bandwidth: 225 GB/s
    form_factor: superchip
    source: >-
      Public copies of NVIDIA's Blackwell datasheet; memory from NVIDIA/k8s-test-infra.
      Two GPUs share the 450 GB/s of one Grace.

  b300:
    title: NVIDIA B300 (HGX)
    pci_ids: ["10de:3182"]
    sms: 148
    clock: 2032 MHz
    peaks: {fp64: 1.25 TFLOP/s, fp32: 75 TFLOP/s, tf32: 1125 TFLOP/s, bf16: 2250 TFLOP/s,
            fp16: 2250 TFLOP/s, fp8: 4500 TFLOP/s, fp4: 13500 TFLOP/s, int8: 190 TFLOP/s}
    boost: 10%
    memory: 268 GiB
    memory_bandwidth: 7672 GB/s
    power: 1100 W
    nvlink_generation: 5
    nvlinks: 18
    nvlink_bandwidth: 50 GB/s
    switch_reduction: true
    pcie_generation: 6
    pcie_width: 16
    host_bandwidth: 121 GB/s
    form_factor: sxm
    source: >-
      NVIDIA's HGX page and ricardojacomini/b300-benchmarks, whose Gen5 host copies at Gen5 rates.
      Memory and clock are as users' logs show them.

  gb300:
    title: NVIDIA GB300
    pci_ids: ["10de:31c2"]
    sms: 152
    clock: 2070 MHz
    peaks: {fp64: 1.4 TFLOP/s, fp32: 80 TFLOP/s, tf32: 1250 TFLOP/s, bf16: 2500 TFLOP/s,
            fp16: 2500 TFLOP/s, fp8: 5000 TFLOP/s, fp4: 15000 TFLOP/s, int8: 165 TFLOP/s}
    boost: 4%
    memory: 284208 MiB
    memory_bandwidth: 8000 GB/s
    power: 1400 W
    nvlink_generation: 5
    nvlinks: 18
    nvlink_bandwidth: 50 GB/s
    switch_reduction: true
    multi_node_nvlink: true
    host_link: c2c
    host_bandwidth: 225 GB/s
    form_factor: superchip
    source: stas00/ml-engineering; memory from NVIDIA/k8s-test-infra. FP64 and INT8 are unconfirmed.

  l40s:
    title: NVIDIA L40S
    pci_ids: ["10de:26b9"]
    sms: 142
    clock: 2520 MHz
    peaks: {fp64: 1.4 TFLOP/s, fp32: 91.6 TFLOP/s, tf32: 183 TFLOP/s, bf16: 362 TFLOP/s,
            fp16: 362 TFLOP/s, fp8: 733 TFLOP/s, int8: 733 TFLOP/s}
    boost: 3%
    memory: 46068 MiB
    memory_bandwidth: 864 GB/s
    power: 350 W
    pcie_generation: 4
    pcie_width: 16
    host_bandwidth: 31.5 GB/s
    form_factor: pcie
    source: stas00/ml-engineering; memory from NVIDIA/k8s-test-infra. FP64 is unconfirmed.

  mi250x:
    title: AMD Instinct MI250X (both dies)
    pci_ids: ["1002:7408", "1002:740c"]
    sms: 220
    clock: 1700 MHz
    peaks: {fp64: 95.7 TFLOP/s, fp32: 95.7 TFLOP/s, bf16: 383 TFLOP/s, fp16: 383 TFLOP/s, int8: 383 TFLOP/s}
    boost: 1%
    memory: 128 GiB
    memory_bandwidth: 3277 GB/s
    power: 560 W
    nvlinks: 8
    nvlink_bandwidth: 50 GB/s
    pcie_generation: 4
    pcie_width: 16
    host_bandwidth: 63 GB/s
    form_factor: oam
    source: ROCm/ROCm's MI250 page, scaled by CU count. FP32 is the matrix rate. Each die has a Gen4 x16 link.

  mi300x:
    title: AMD Instinct MI300X
    pci_ids: ["1002:74a1", "1002:74b5"]
    sms: 304
    clock: 2100 MHz
    peaks: &cdna3 {fp64: 163.4 TFLOP/s, fp32: 163.4 TFLOP/s, tf32: 654 TFLOP/s, bf16: 1307 TFLOP/s,
                   fp16: 1307 TFLOP/s, fp8: 2615 TFLOP/s, int8: 2615 TFLOP/s}
    boost: 1%
    memory: 192 GiB
    memory_bandwidth: 5300 GB/s
    power: 750 W
    nvlinks: 7
    nvlink_bandwidth: 64 GB/s
    pcie_generation: 5
    pcie_width: 16
    host_bandwidth: 63 GB/s
    form_factor: oam
    source: ROCm/ROCm's MI300 page. The links are unconfirmed.

  mi325x:
    title: AMD Instinct MI325X
    pci_ids: ["1002:74a5"]
    sms: 304
    clock: 2100 MHz
    peaks: *cdna3
    boost: 1%
    memory: 256 GiB
    memory_bandwidth: 6000 GB/s
    power: 1000 W
    nvlinks: 7
    nvlink_bandwidth: 64 GB/s
    pcie_generation: 5
    pcie_width: 16
    host_bandwidth: 63 GB/s
    form_factor: oam
    source: ROCm's GPU specifications and ROCm/system-acceptance-docs. The links are unconfirmed.

  mi355x:
    title: AMD Instinct MI355X
    pci_ids: ["1002:75a3"]
    sms: 256
    clock: 2400 MHz
    peaks: {fp64: 78.6 TFLOP/s, fp32: 157.3 TFLOP/s, bf16: 2500 TFLOP/s, fp16: 2500 TFLOP/s,
            fp8: 5000 TFLOP/s, fp4: 10000 TFLOP/s, int8: 5000 TFLOP/s}
    boost: 1%
    memory: 288 GiB
    memory_bandwidth: 8000 GB/s
    power: 1400 W
    nvlinks: 7
    nvlink_bandwidth: 76.8 GB/s
    pcie_generation: 5
    pcie_width: 16
    host_bandwidth: 63 GB/s
    form_factor: oam
    source: >-
      ROCm's GPU specifications, ROCm/system-acceptance-docs and public copies of AMD's datasheet.
      The clock, FP64, FP32 and the links are unconfirmed.
