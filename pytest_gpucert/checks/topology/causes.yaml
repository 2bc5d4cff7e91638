numa-layout:
  rank: 35
  found_by: [topology.numa]
  blames: GPU or node
  title: The NUMA layout is not the expected one
  action: In a VM, mirror the host's NUMA nodes and pin CPUs and memory to them; else check the BIOS's settings.
pcie-downtrained:
  rank: 33
  found_by: [topology.host_link, network.ports, host.pcie]
  blames: GPU, port or disk
  title: A PCIe link runs below its rating
  action: Reboot; if the link stays slow, reseat the card, its riser or its cable.
pcie-errors:
  rank: 38
  found_by: [host.pcie, health.after]
  blames: GPU, port or disk
  shown_by: kernel
  title: A PCIe link is making errors
  action: Reseat the card, its riser or its cable, and retest.
c2c-link:
  rank: 26
  repair: reboot
  found_by: [topology.host_link]
  blames: GPU
  title: The C2C link between CPU and GPU is degraded
  action: Power-cycle the tray; if it stays degraded, return it.
acs-redirect:
  rank: 36
  found_by: [topology.acs]
  blames: GPU or port
  title: Peer traffic is sent through the CPU
  action: On bare metal turn ACS off in the firmware and boot with `iommu=pt`; in a VM keep ACS and enable ATS.
acs-data-direct:
  rank: 36
  found_by: [topology.acs]
  blames: GPU or port
  title: ACS keeps the ConnectX-8 from reaching the GPU directly
  action: Run `rdma_topo write-grub-acs` from rdma-core, and reboot. Do not turn ACS off on Grace.
nic-affinity:
  rank: 48
  found_by: [topology.nics]
  blames: GPU
  title: A GPU has no network adapter close to it
  action: Check the adapters' slots. In a VM rebuild the host's PCIe tree, or give NCCL a topology file.
peer-access:
  rank: 71
  found_by: [topology.peers]
  blames: GPU or pair
  title: GPUs cannot reach each other's memory
  action: Check their NVLinks and Fabric Manager, and that one VM holds the whole board; then reset the GPUs.
