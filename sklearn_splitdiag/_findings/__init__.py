"""What is wrong with a split or a score, and which finding explains which."""
