"""Caches a function's results."""

import functools


def _key(function, args, kwargs):
    return (function.__qualname__, args, tuple(sorted(kwargs.items())))


def memoize(cache):
    """Several functions may share one cache."""

    def decorate(function):
        @functools.wraps(function)
        def cached(*args, **kwargs):
            key = _key(function, args, kwargs)
            result = cache.get(key)
            if result is None:
                result = function(*args, **kwargs)
                cache.put(key, result)
            return result

        cached.forget = lambda *args, **kwargs: cache.discard(_key(function, args, kwargs))
        return cached

    return decorate
