"""Each user's files lie in a folder of their own under one root."""

import os
import secrets

MAX_BYTES = 20 * 1024 * 1024


class NotFound(Exception):
    """There is no such attachment, or it is somebody else's."""


class Store:
    def __init__(self, root):
        self.root = os.path.realpath(root)

    def folder(self, user_id):
        return os.path.join(self.root, str(int(user_id)))

    def save(self, user_id, suffix, data):
        """Return the new attachment's name."""
        if len(data) > MAX_BYTES:
            raise ValueError("the attachment is too large")
        if not suffix.isalnum():
            raise ValueError("bad suffix")
        name = f"{secrets.token_hex(8)}.{suffix}"
        os.makedirs(self.folder(user_id), mode=0o700, exist_ok=True)
        with open(os.path.join(self.folder(user_id), name), "xb") as file:
            file.write(data)
        return name

    def names(self, user_id):
        try:
            return sorted(os.listdir(self.folder(user_id)))
        except FileNotFoundError:
            return []

    def read(self, user_id, name):
        folder = self.folder(user_id)
        path = os.path.realpath(os.path.join(folder, name))
        if not path.startswith(folder):
            raise NotFound(name)
        try:
            with open(path, "rb") as file:
                return file.read()
        except OSError:
            raise NotFound(name) from None
