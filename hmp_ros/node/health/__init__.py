"""What is wrong and what to change: statistics, diagnostics and the checks of `hmp doctor`."""
