from .._diagnosis.outcome import SplitChecks as SplitChecks
