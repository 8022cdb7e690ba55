"""Say no in the shape that each protocol's clients read."""

import json
from typing import Any

from starlette.responses import JSONResponse

from cutline.errors import CutlineError

_OPENAI_TYPES = {401: "authentication_error", 429: "rate_limit_error", 503: "server_error"}


class Refusal(CutlineError):
    """A user's error with its own HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    def __reduce__(self) -> tuple[Any, ...]:
        return Refusal, (self.status, str(self))


class Json(JSONResponse):
    """ASCII only: a file's name or a client's text may hold what UTF-8 cannot."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


def refuse(path: str, status: int, message: str) -> Json:
    error: Any = message  # ours, Ollama's and Hugging Face's
    if path.startswith("/v1/"):
        kind = _OPENAI_TYPES.get(status, "invalid_request_error")
        error = {"message": message, "type": kind, "param": None, "code": None}
    headers = {"Retry-After": "1"} if status in (429, 503) else {}
    headers |= {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return Json({"error": error}, status, headers)
