"""Seeds, chunks, the null distribution, p-values and thresholds."""
