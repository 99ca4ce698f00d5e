"""What the gateway's client raises."""


class GatewayError(Exception):
    """The charge did not complete, as far as we know."""


class Declined(GatewayError):
    """The bank said no. Asking again will not help."""


class Unavailable(GatewayError):
    """The request timed out, or the gateway answered 5xx."""
