"""One file for each kind of column: its statistics, estimates and log-likelihood."""
