"""What every layer stands on: errors, kernels, threads, progress and the model file."""
