"""Amounts of money, held as whole cents."""

import re

_AMOUNT = re.compile(r"(-?)(\d{1,3}(?:,\d{3})*|\d+)(?:\.(\d{1,2}))?")


class MoneyError(ValueError):
    """An amount that can't be read or shared out."""


def parse(text):
    """Return the cents in a decimal amount such as "1,204.50"."""
    match = _AMOUNT.fullmatch(text.strip())
    if match is None:
        raise MoneyError(f"not an amount: {text!r}")
    sign, whole, fraction = match.groups()
    cents = int(whole.replace(",", "")) * 100 + int((fraction or "0").ljust(2, "0"))
    return -cents if sign else cents


def display(cents):
    """Return cents as a decimal amount with thousands separators."""
    whole, fraction = divmod(abs(cents), 100)
    sign = "-" if cents < 0 else ""
    return f"{sign}{whole:,}.{fraction:02d}"


def percent_of(cents, basis_points):
    """Return a percentage of an amount, rounding halves away from zero.

    The rate is in hundredths of a percent, so 1950 is 19.5%.
    """
    quotient, remainder = divmod(abs(cents) * basis_points, 10_000)
    if remainder * 2 >= 10_000:
        quotient += 1
    return -quotient if cents < 0 else quotient


def allocate(cents, weights):
    """Share an amount out in proportion to the weights."""
    if any(weight < 0 for weight in weights):
        raise MoneyError("weights can't be negative")
    total = sum(weights)
    if total == 0:
        raise MoneyError("nothing to share the amount among")
    return [round(cents * weight / total) for weight in weights]
