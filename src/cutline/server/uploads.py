"""How a picture arrives in a request. It is always sent whole: no URL or path is ever followed."""

import re
from base64 import b64decode
from typing import Any

from starlette.datastructures import UploadFile
from starlette.requests import Request

from cutline.server.refusals import Refusal

_DATA_URL = re.compile(r"data:[^,]{0,200};base64,", re.IGNORECASE)
_BYTES = {"type": "string", "format": "binary"}
RAW_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            "image/*": {"schema": _BYTES},
            "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _BYTES}}},
        },
    }
}


async def picture_in(request: Request) -> bytes:
    """The body, or the one file of a form, as `curl -F` sends it."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return await request.body()
    async with request.form(max_files=1) as form:
        for _, value in form.multi_items():
            if isinstance(value, UploadFile):
                return await value.read()
    raise Refusal(400, "the form holds no file; with curl, write -F file=@photo.jpg")


def decoded(text: str) -> bytes:
    """The bytes of base64 text, or of a data URL."""
    if prefix := _DATA_URL.match(text):
        text = text[prefix.end() :]
    elif re.match(r"\w{1,20}://", text):
        raise Refusal(400, "Cutline never fetches a URL; send the picture itself, in base64")
    try:
        return b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise Refusal(400, "the picture is neither base64 nor a base64 data URL") from None
