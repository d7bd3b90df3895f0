"""Run the code that makes the features, and see what each column reads."""

__all__: list[str] = []
