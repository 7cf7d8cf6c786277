"""Log lines that hold no transcript, platform id or secret link."""

import logging
import re
import traceback

from dialogue.errors import PartFailure

_SECRET_PATHS = re.compile(r"(/sign-in/|/return/|/join/)\S+|\?\S*=\S*")


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message = _SECRET_PATHS.sub(r"\1…", record.getMessage())
        error = record.exc_info[1] if record.exc_info else None
        if error:
            # An exception's own message may quote a row or a caller, and others repeat it.
            message = message.replace(repr(error), type(error).__name__)
            cause = error.strerror if isinstance(error, OSError) else ""
            frames = "".join(traceback.format_tb(error.__traceback__))
            # A part's failure is raised from the error that says where.
            if error.__cause__ and isinstance(error, PartFailure):
                frames += "".join(traceback.format_tb(error.__cause__.__traceback__))
            message += f"\n{frames}{type(error).__name__} {cause or ''}"
        return f"{self.formatTime(record)} {record.levelname} {record.name}: {message}"
