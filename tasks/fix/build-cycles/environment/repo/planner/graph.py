"""Targets and what they need."""

from .errors import UnknownTargetError


class Graph:
    def __init__(self):
        self._needs = {}

    def add(self, target, needs=()):
        """A target may be named more than once; its dependencies add up."""
        known = self._needs.setdefault(target, [])
        for need in needs:
            if need not in known:
                known.append(need)

    def needs(self, target):
        try:
            return self._needs[target]
        except KeyError:
            raise UnknownTargetError(target) from None

    def order(self, *goals):
        """Everything that the goals need, each target after its dependencies."""
        done = {}

        def visit(target):
            if target in done:
                return
            for need in self.needs(target):
                visit(need)
            done[target] = True

        for goal in goals:
            visit(goal)
        return list(done)

    def stages(self, *goals):
        """Groups of targets; those in one group can be built at the same time."""
        depth = {}
        for target in self.order(*goals):
            depth[target] = 1 + max((depth[need] for need in self.needs(target)), default=-1)
        groups = [[] for _ in range(max(depth.values(), default=-1) + 1)]
        for target, level in depth.items():
            groups[level].append(target)
        return groups

    def stale(self, changed, *goals):
        """The targets to rebuild after some have changed, in order."""
        dirty = []
        for target in self.order(*goals):
            if target in changed or any(need in dirty for need in self.needs(target)):
                dirty.append(target)
        return dirty
