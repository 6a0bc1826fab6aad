"""A solution's mistakes that we can put in our own words."""

import traceback
from typing import Any

_OFFLINE = {"LocalEntryNotFoundError", "OfflineModeIsEnabled", "URLError"}
_DOWNLOADERS = {
    "hf_hub_download": "repo_id",
    "snapshot_download": "repo_id",
    "download_url_to_file": "url",  # PyTorch's own.
}


class Slip(Exception):
    def __init__(
        self, detail: str, fix: str | None = None, rule: str | None = None, measured: object = None
    ) -> None:
        super().__init__(detail)
        self.fix, self.rule, self.measured = fix, rule, measured


def describe(error: BaseException) -> dict[str, Any]:
    """An exception as plain data, for the referee to explain."""
    origin = error.__cause__ if isinstance(error, Slip) and error.__cause__ else error
    frames = [(frame.f_code.co_filename, n) for frame, n in traceback.walk_tb(origin.__traceback__)]
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        frames.append((error.filename, error.lineno))
        message = error.msg
    raised = {
        "exception": None if isinstance(error, Slip) else type(error).__name__,
        "message": message if len(message) <= 2_000 else f"{message[:1_000]}\n{message[-990:]}",
        "frames": frames[-100:],
        "missing_name": getattr(error, "name", None) if isinstance(error, NameError) else None,
        "file": str(getattr(error, "filename", "") or "") if isinstance(error, OSError) else "",
        "traceback": "".join(traceback.format_exception(error))[-100_000:],
    }
    if model := _model_sought(error):
        raised |= {"rule": "pretrained", "measured": model}
    if isinstance(error, Slip):
        raised |= {"fix": error.fix, "rule": error.rule, "measured": error.measured}
    return raised


def _model_sought(error: BaseException) -> str | None:
    """The one that a library failed to download, if that is what went wrong."""
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    if not {type(each).__name__ for each in causes} & _OFFLINE:
        return None
    for frame, _ in (entry for each in causes for entry in traceback.walk_tb(each.__traceback__)):
        if name := _DOWNLOADERS.get(frame.f_code.co_name):
            return str(frame.f_locals.get(name))
    return None
