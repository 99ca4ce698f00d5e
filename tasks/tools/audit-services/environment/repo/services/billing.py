"""Charges and statements."""


def balance(client, customer):
    return client.get(f"http://ledger/customers/{customer}/balance", timeout=2)


def charge(client, customer, cents, key):
    if cents <= 0:
        raise ValueError("there is nothing to charge")
    body = {"customer": customer, "cents": cents, "idempotency_key": key}
    return client.post("http://payments/charges", body)


def statement(client, customer, month):
    return client.get(f"http://reports/statements/{customer}/{month}")
