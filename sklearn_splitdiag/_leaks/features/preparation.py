from . import prepared_with_y

__all__ = ["prepared_with_y"]
