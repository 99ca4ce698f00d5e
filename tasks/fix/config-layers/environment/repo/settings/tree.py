"""Nested dictionaries."""


def merge(base, override):
    """Return base with override laid over it. Tables merge; anything else is replaced."""
    merged = dict(base)
    for key, value in override.items():
        if isinstance(value, dict) and isinstance(merged.get(key), dict):
            merged[key] = merge(merged[key], value)
        else:
            merged[key] = value
    return merged


def leaves(tree, prefix=()):
    """Yield each value that is not a table, with the path to it."""
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from leaves(value, (*prefix, key))
        else:
            yield (*prefix, key), value


def assign(tree, path, value):
    """Set the value at a path, in place."""
    for key in path[:-1]:
        tree = tree[key]
    tree[path[-1]] = value
