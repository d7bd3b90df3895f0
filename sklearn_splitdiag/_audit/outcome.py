from .._diagnosis.catalogue import SplitChecks as SplitChecks
