"""Any container to typed columns, with notes on what was left out."""
