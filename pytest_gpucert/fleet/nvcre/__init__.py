"""The results of NVIDIA's Cluster Readiness Engine."""
