"""What a restore must not undo. The backup gives the calls, and the later record all else."""
