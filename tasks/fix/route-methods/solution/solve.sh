#!/usr/bin/env bash
set -eu

# replace FILE OLD NEW
replace() {
    local text
    text=$(<"$1")
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

replace waypoint/router.py \
'        self.handler = handler
' \
'        if "GET" in self.methods:
            self.methods.add("HEAD")
        self.handler = handler
'

replace waypoint/router.py \
'        for route in self.routes:
            arguments = route.pattern.match(path)
            if arguments is not None and method in route.methods:
                result = route.handler(**arguments)
                return result if isinstance(result, Response) else Response(result)
' \
'        allowed = set()
        for route in self.routes:
            arguments = route.pattern.match(path)
            if arguments is None:
                continue
            if method in route.methods:
                result = route.handler(**arguments)
                response = result if isinstance(result, Response) else Response(result)
                if method == "HEAD":
                    return Response("", response.status, response.headers)
                return response
            allowed |= route.methods
        if allowed:
            return Response("Method not allowed", 405, {"Allow": ", ".join(sorted(allowed))})
'
