"""The engineer's tools. All of them read the development split and nothing else."""
