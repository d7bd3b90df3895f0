from .catalogue import SplitChecks as SplitChecks
