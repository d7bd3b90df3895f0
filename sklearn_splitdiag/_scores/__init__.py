"""How much of the score is luck?"""

__all__: list[str] = []
