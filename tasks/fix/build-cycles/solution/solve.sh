#!/usr/bin/env bash
set -eu

# replace FILE OLD NEW
replace() {
    local text
    text=$(<"$1")
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

replace planner/errors.py \
'class UnknownTargetError(PlanError):' \
'class CycleError(PlanError):
    def __init__(self, cycle):
        super().__init__("dependency cycle: " + " -> ".join(cycle))
        self.cycle = cycle


class UnknownTargetError(PlanError):'

replace planner/graph.py \
'from .errors import UnknownTargetError' \
'from .errors import CycleError, UnknownTargetError'

replace planner/graph.py \
'        def visit(target):
            if target in done:
                return
            for need in self.needs(target):
                visit(need)' \
'        def visit(target, path=()):
            if target in done:
                return
            if target in path:
                raise CycleError([*path[path.index(target) :], target])
            for need in self.needs(target):
                visit(need, (*path, target))'
