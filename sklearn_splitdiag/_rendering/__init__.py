"""Results as text, HTML and matplotlib figures."""
