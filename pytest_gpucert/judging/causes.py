"""The causes that judging treats alike. `diagnosis` has the table of them all."""

STANDS = "stands"  # a fault of an earlier attempt

_WRONG_VALUES = ("wrong-values", "gpus-disagree")

INCURABLE = (*_WRONG_VALUES, "fatal-xid", STANDS)  # by trying again
UNWAIVABLE = (*_WRONG_VALUES, "diverged", "inaccurate", STANDS)

# A waiver for a slow benchmark was not meant for what breaks while that benchmark runs.
DAMAGE = (
    *("fatal-xid", "xid", "needs-recovery", "gpu-lost", "driver-hung"),
    *("ecc-uncorrected", "ecc-storm", "memory-worn", "remap-pending"),
    *("nvlink-down", "nvlink-errors", "c2c-link", "pcie-errors", "nic-down", "nic-errors"),
    *("cuda-ecc", "cuda-nvlink", "cuda-exception", "cuda-lost", "cuda-not-ready"),
)

OF_SPEED = ("slow", "over-limit", "spread", "collapse", "numa-misaligned", "fade", "straggler", "invalid")
# A figure taken on a busy GPU, or in the wrong conditions, says nothing about the node.
SPOILERS = ("busy", "conditions", "crashed", "timed-out", "impossible", "not-run")
