"""One permutation test that knows no statistic: seeds, workers, null, p-value."""
