nic-down:
  rank: 24
  found_by: [network.ports]
  blames: Port
  shown_by: kernel
  title: A network port is down or missing
  action: Check its cable, the switch port and the subnet manager.
nic-missing:
  rank: 24
  found_by: [network.ports]
  blames: GPU
  title: A GPU lacks the network adapter that the others have
  action: >-
    Look for the adapter in lspci and the kernel log, then power-cycle the node and reseat it. If the node is
    built this way, say which ports it has with `nic_names` in the baseline.
nic-hung:
  rank: 24
  found_by: [network.errors, health.after, burn_in.links]
  blames: Port
  title: An EFA device does not answer its driver
  action: Stop and start the instance, or replace it.
nic-slow:
  rank: 31
  found_by: [network.ports]
  blames: Port
  title: A network port runs below its rate
  action: Fit a cable and a switch port of the adapter's rate.
nic-errors:
  rank: 27
  found_by: [network.errors, health.after]
  blames: Port
  title: A network port is flapping or making errors
  action: Clean, reseat or replace its cable.
nic-retries:
  rank: 38
  found_by: [health.after]
  blames: Port
  title: A network port is dropping packets or sending them again
  action: Check the switches for congestion and errors, and the nodes at the far end.
nic-settings:
  rank: 32
  found_by: [network.ports]
  blames: Port
  title: A network port is set up unlike the others
  action: >-
    Check which switch its cable goes to, its partitions in the subnet manager, and its interface's MTU. If it
    is not for the GPUs, say which ports are with `nic_names` in the baseline.
ethernet-link:
  rank: 45
  found_by: [network.ports]
  blames: Port
  title: An Ethernet link is down, slow or making errors
  action: Check its cable and its switch port.
no-gpudirect:
  rank: 39
  found_by: [network.gpudirect]
  blames: Node
  title: GPUDirect RDMA is not available
  action: Load nvidia-peermem, or use the open kernel modules on Linux 5.12 or later for DMA-BUF.
