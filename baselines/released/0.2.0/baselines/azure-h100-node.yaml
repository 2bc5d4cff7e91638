# One ND H100 v5 on Azure. Its published speeds are those of any H100 board.
format: 1
extends: h100.yaml
checks:
  topology.nics: null  # the guest sees no PCIe switches; Azure describes them to NCCL in a file
