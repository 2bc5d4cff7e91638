ecc-uncorrected:
  rank: 15
  repair: reset
  found_by: [health.ecc]
  blames: GPU
  title: Uncorrectable memory errors
  action: Reset the GPU and retest. If errors or newly remapped rows come back, replace it.
ecc-storm:
  rank: 16
  repair: replace
  found_by: [health.ecc]
  blames: GPU
  title: The GPU corrects memory errors without pause
  action: Replace the GPU.
ecc-off:
  rank: 45
  found_by: [health.ecc]
  blames: GPU
  title: ECC is off
  action: Turn it on with `nvidia-smi -e 1`, then reset the GPU.
gpu-worn:
  rank: 60
  found_by: [health.ecc, health.remapping]
  blames: GPU
  title: The GPU's memory has been repaired before
  action: In a new delivery, ask for another GPU. In service, watch whether the counts grow.
memory-worn:
  rank: 11
  repair: replace
  found_by: [health.remapping]
  blames: GPU
  title: The GPU's memory is beyond repair
  action: Replace the GPU. A reset or a reboot does not cure this.
remap-pending:
  rank: 14
  repair: reset
  found_by: [health.remapping]
  blames: GPU
  title: Bad memory is waiting to be remapped
  action: Reset the GPU with `nvidia-smi -r` and retest. If more rows are remapped then, replace it.
needs-recovery:
  rank: 13
  repair: reset
  found_by: [health.recovery]
  blames: GPU
  title: The driver asks for a recovery action
  action: Do what the message names, by `nvidia-smi -r` or a reboot, and retest.
fatal-xid:
  rank: 18
  repair: reset
  found_by: [health.xid]
  blames: GPU
  shown_by: capture
  title: The driver reported a hardware error
  action: Reset the GPUs, or reboot where the message says so, and retest. If it comes back, return the component (for an NVSwitch, its board) with this record.
xid:
  rank: 78
  found_by: [health.xid]
  blames: GPU
  shown_by: capture
  title: The kernel log has an error that may matter
  action: Run a burn-in to see whether it comes back. NVIDIA's Xid catalogue explains each Xid.
needs-reboot:
  rank: 12
  repair: reboot
  found_by: [health.xid]
  blames: GPU or node
  title: The driver needs a reboot of the node
  action: Reboot the node and retest. A GPU reset does not cure this.
gpu-init-failed:
  rank: 7
  repair: reboot
  found_by: [health.xid]
  blames: GPU or node
  title: The driver cannot start a GPU
  action: Power-cycle the host. If the GPU still does not start, check its power cables and the BIOS's PCIe settings, then have it replaced.
host-memory-errors:
  rank: 19
  repair: replace
  found_by: [host.memory, health.xid]
  blames: DIMM
  shown_by: kernel
  title: The host's memory has had uncorrectable errors
  action: Replace the DIMM that the message or the BMC's log names, and retest.
nic-failed:
  rank: 23
  repair: reboot
  found_by: [health.xid]
  blames: Port
  title: A network adapter's firmware or hardware failed
  action: Power-cycle the host and retest. If it comes back, update the adapter's firmware or replace the adapter.
inforom-corrupt:
  rank: 25
  found_by: [health.firmware]
  blames: GPU
  title: The GPU's InfoROM is corrupt
  action: Ask the supplier to reflash or replace the GPU.
query-failed:
  rank: 68
  found_by: [health.recovery]
  blames: GPU
  title: The driver is slow to answer for this GPU, or answers with errors
  action: Look for Xid events in the kernel log, reset the GPU and retest.
thermal:
  rank: 30
  found_by: [health.temperature, health.clocks]
  blames: GPU
  title: The GPU is too hot
  action: Check its airflow or coolant flow, and its heat sink; compare its temperature with the others'.
power-brake:
  rank: 28
  found_by: [health.clocks]
  blames: GPU
  title: The platform's power brake is slowing the GPU
  action: Inspect the power supplies and the feed, and the BMC's log; power-cycle the node to release the brake.
power-limit:
  rank: 32
  found_by: [health.power]
  blames: GPU
  title: The GPU's power limit is set low
  action: Restore it with `nvidia-smi -pl`; if it stays low, look for a cap in the BMC.
clocks-set:
  rank: 55
  found_by: [health.clocks]
  blames: GPU
  title: The GPU's clocks are held down by a setting
  action: Release them with `nvidia-smi -rac` and `nvidia-smi -rgc`.
mig-on:
  rank: 9
  found_by: [health.modes]
  blames: GPU
  title: MIG is enabled
  action: Turn it off with `nvidia-smi -mig 0`, then reset the GPU.
gpu-mode:
  rank: 66
  found_by: [health.modes]
  blames: GPU
  title: A mode of the GPU is not set for compute work
  action: Start nvidia-persistenced, and restore the compute mode with `nvidia-smi -c 0`.
no-telemetry:
  rank: 76
  title: The GPUs were not watched during a benchmark
  action: Read telemetry.jsonl and stderr.txt in the evidence folder.
