"""Sends each request to the first route that fits it."""

from .pattern import Pattern


class Response:
    def __init__(self, body="", status=200, headers=None):
        self.body = body
        self.status = status
        self.headers = {"Content-Length": str(len(body.encode())), **(headers or {})}


class Route:
    def __init__(self, pattern, methods, handler):
        self.pattern = Pattern(pattern)
        self.methods = {method.upper() for method in methods}
        self.handler = handler


class Router:
    def __init__(self):
        self.routes = []

    def route(self, pattern, methods=("GET",)):
        def register(handler):
            self.routes.append(Route(pattern, methods, handler))
            return handler

        return register

    def path_to(self, handler, **arguments):
        for route in self.routes:
            if route.handler is handler:
                return route.pattern.build(**arguments)
        raise LookupError(f"{handler.__name__} has no route")

    def dispatch(self, method, target):
        path = target.partition("?")[0]
        for route in self.routes:
            arguments = route.pattern.match(path)
            if arguments is not None and method in route.methods:
                result = route.handler(**arguments)
                return result if isinstance(result, Response) else Response(result)
        return Response("Not found", 404)
