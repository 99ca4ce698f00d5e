"""Messages to customers."""

TEMPLATES = {"receipt", "shipped", "refund"}


def address(client, customer):
    return client.get(f"http://accounts/customers/{customer}", timeout=2)["email"]


def send(client, customer, template):
    if template not in TEMPLATES:
        raise ValueError(f"no such template: {template}")
    body = {"to": address(client, customer), "template": template}
    return client.post("http://mailer/messages", body, timeout=10)
