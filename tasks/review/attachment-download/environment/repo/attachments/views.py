"""Request handlers. Each returns a status, headers and a body."""

import json
import re
from urllib.parse import unquote

from .store import NotFound

_RANGE = re.compile(r"bytes=(\d+)-(\d*)")


def upload(store, user_id, suffix, body):
    try:
        name = store.save(user_id, suffix, body)
    except ValueError as error:
        return 400, {}, str(error).encode()
    return 201, {"Location": f"/attachments/{name}"}, b""


def listing(store, user_id):
    return 200, {"Content-Type": "application/json"}, json.dumps(store.names(user_id)).encode()


def download(store, user_id, name, range_header=""):
    try:
        data = store.read(user_id, unquote(name))
    except NotFound:
        return 404, {}, b""
    headers = {"Content-Type": "application/octet-stream", "Accept-Ranges": "bytes"}
    wanted = _RANGE.fullmatch(range_header)
    if wanted is None:
        return 200, headers, data
    first = int(wanted.group(1))
    last = min(int(wanted.group(2) or len(data) - 1), len(data) - 1)
    if first > last:
        return 416, {"Content-Range": f"bytes */{len(data)}"}, b""
    headers["Content-Range"] = f"bytes {first}-{last}/{len(data)}"
    return 206, headers, data[first:last]
