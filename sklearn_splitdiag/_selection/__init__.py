"""First to pass, best of n, balance, and the designed splits."""
