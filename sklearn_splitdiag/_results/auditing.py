audit = None
