describe_shift = None
