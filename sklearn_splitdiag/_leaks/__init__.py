"""Are the test rows new?"""

__all__: list[str] = []
