no-access:
  rank: 4
  title: This process cannot reach a device; the hardware may be healthy
  action: Run on the host, or recreate the container or the job with every GPU and RDMA device.
unsupported-gpu:
  rank: 4
  title: Only NVIDIA GPUs can be certified; the hardware may be healthy
  action: Run rccl-tests, rocHPL or BabelStream yourself, and give their logs to `gpucert judge`.
driver-hung:
  rank: 6
  found_by: [inventory.driver]
  blames: Node
  title: The GPU driver does not answer
  action: Reboot the node. If it hangs again, send nvidia-bug-report.sh's output to the supplier.
driver-absent:
  rank: 8
  found_by: [inventory.driver]
  blames: Node
  title: No NVIDIA driver is installed
  action: Install the data-centre driver, and Fabric Manager of the same version on an NVSwitch board.
driver-broken:
  rank: 8
  found_by: [inventory.driver]
  blames: Node
  title: The GPU driver does not start
  action: Reboot, so that the module matches its libraries; if that fails, reinstall the driver.
gpu-lost:
  rank: 7
  repair: reboot
  found_by: [inventory.count]
  blames: GPU
  title: A GPU has fallen off the bus
  action: Power-cycle the host. If it happens again, have the GPU reseated or replaced.
gpu-missing:
  rank: 7
  found_by: [inventory.count]
  blames: GPU
  title: A GPU is missing
  action: Power-cycle the host, and in a VM check what is passed through. If it stays missing, have it repaired.
wrong-count:
  rank: 12
  found_by: [inventory.count]
  blames: Node
  title: More GPUs than the baseline describes
  action: Certify against the baseline of this machine.
wrong-part:
  rank: 12
  found_by: [inventory.part]
  blames: GPU
  title: Not the GPU that the baseline names
  action: Check that this is the right baseline; if it is, the supplier has delivered another GPU model.
memory-short:
  rank: 14
  found_by: [inventory.memory]
  blames: GPU
  title: The GPU has less memory than its model should
  action: Check that the whole GPU is passed through, not a vGPU slice; if so, return it.
host-short:
  rank: 40
  found_by: [inventory.host, inventory.bill]
  blames: Node
  title: The host has fewer CPUs or less memory than the baseline
  action: Check the VM's size, and the BMC's log for a disabled DIMM or CPU.
part-of-host:
  rank: 44
  title: This process has only a portion of the host, so the rest was not tested
  action: Run with all CPUs and memory, as `srun --exclusive --mem=0` gives, or in a container with no cpuset.
wrong-version:
  rank: 65
  found_by: [inventory.driver, health.firmware, inventory.bill]
  blames: Its component
  title: A driver or firmware version is not the expected one
  action: Install the version that the baseline pins, or that the other components have.
component-missing:
  rank: 15
  found_by: [inventory.bill]
  blames: Slot
  shown_by: kernel
  title: A DIMM, network adapter or disk of the bill of materials is missing
  action: Look in that slot, and in the BMC's log for a component that was disabled. Reseat it, or have it supplied.
wrong-component:
  rank: 34
  found_by: [inventory.bill]
  blames: Slot
  title: A component or setting is not the one in the bill of materials
  action: Have it changed to what was ordered, or add it to the values that the baseline allows.
