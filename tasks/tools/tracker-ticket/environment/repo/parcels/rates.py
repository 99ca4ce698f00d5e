"""What customers pay for shipping, in cents."""

# The price of any parcel, and of each kilogram in it.
ZONES = {
    "domestic": (350, 80),
    "europe": (700, 220),
    "world": (1200, 560),
}
HEAVIEST_GRAMS = 30_000
FREE_FROM_CENTS = 7500


def shipping(zone, grams, order_cents=0):
    """Large domestic orders are sent free."""
    if zone not in ZONES:
        raise ValueError(f"we don't ship to {zone}")
    if not 0 < grams <= HEAVIEST_GRAMS:
        raise ValueError("the weight is out of range")
    if zone == "domestic" and order_cents >= FREE_FROM_CENTS:
        return 0
    base, per_kilogram = ZONES[zone]
    return base + grams // 1000 * per_kilogram
