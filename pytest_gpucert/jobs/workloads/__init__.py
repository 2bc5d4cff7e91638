"""AI workloads: LLM inference, MLPerf and training."""
