"""Faults in a build file."""


class PlanError(Exception):
    """The command line prints these without a traceback."""


class BuildFileError(PlanError):
    def __init__(self, line, problem):
        super().__init__(f"line {line}: {problem}")
        self.line = line


class UnknownTargetError(PlanError):
    def __init__(self, name):
        super().__init__(f"no rule for {name}")
        self.name = name
