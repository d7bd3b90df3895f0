from .result import not_told_by as not_told_by
