"""Requirements such as ">=1.2.0, <2.0.0"."""

import operator

from .version import Version

_OPERATORS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}


def _bounds(requirement):
    for clause in requirement.split(","):
        clause = clause.strip()
        if clause.startswith("^"):
            lowest = Version.parse(clause[1:])
            yield operator.ge, lowest
            yield operator.lt, lowest.next_breaking()
            continue
        symbol = next((symbol for symbol in _OPERATORS if clause.startswith(symbol)), None)
        if symbol is None:
            raise ValueError(f"not a requirement: {clause!r}")
        yield _OPERATORS[symbol], Version.parse(clause[len(symbol) :])


def allows(requirement, version):
    """A pre-release is allowed only where the requirement names one of the same release."""
    bounds = list(_bounds(requirement))
    if version.prerelease:
        invited = (bound.prerelease and bound.release == version.release for _, bound in bounds)
        if not any(invited):
            return False
    return all(holds(version, bound) for holds, bound in bounds)


def newest(candidates, requirement):
    """The newest candidate that the requirement allows, or None."""
    versions = (Version.parse(text) for text in candidates)
    return max((version for version in versions if allows(requirement, version)), default=None)
