from .result import findings_frame as findings_frame
