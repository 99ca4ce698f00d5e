"""Just enough of the Model Context Protocol to offer tools over standard streams."""

import json
import sys

VERSIONS = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"]


class Server:
    def __init__(self, name):
        self.name = name
        self.tools = {}
        self.changed = False

    def add(self, name, description, action, /, **parameters):
        """Every parameter is a required string, given with its description."""
        properties = {
            key: {"type": "string", "description": text} for key, text in parameters.items()
        }
        schema = {"type": "object", "properties": properties, "required": list(parameters)}
        self.tools[name] = (
            {"name": name, "description": description, "inputSchema": schema},
            action,
        )
        self.changed = True

    def remove(self, name):
        del self.tools[name]
        self.changed = True

    def call(self, name, arguments):
        try:
            result, failed = self.tools[name][1](**arguments), False
        except (LookupError, TypeError, ValueError) as error:
            result, failed = f"{type(error).__name__}: {error}", True
        text = result if isinstance(result, str) else json.dumps(result, indent=1)
        return {"content": [{"type": "text", "text": text}], "isError": failed}

    def answer(self, method, params):
        if method == "initialize":
            wanted = params.get("protocolVersion")
            return {
                "protocolVersion": wanted if wanted in VERSIONS else VERSIONS[0],
                "capabilities": {"tools": {"listChanged": True}},
                "serverInfo": {"name": self.name, "version": "1.0.0"},
            }
        if method == "tools/list":
            return {"tools": [tool for tool, _ in self.tools.values()]}
        if method == "tools/call":
            return self.call(params["name"], params.get("arguments") or {})
        return {} if method == "ping" else None

    def run(self):
        for line in sys.stdin:
            request = json.loads(line)
            if "id" not in request or "method" not in request:
                continue
            self.changed = False
            result = self.answer(request["method"], request.get("params") or {})
            if self.changed:
                send(method="notifications/tools/list_changed")
            if result is None:
                send(id=request["id"], error={"code": -32601, "message": "Method not found"})
            else:
                send(id=request["id"], result=result)


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
