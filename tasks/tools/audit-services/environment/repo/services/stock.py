"""What is on the shelves."""


def available(client, sku):
    level = client.get(f"http://stock/levels/{sku}")
    return level["on_hand"] - level["reserved"]


def reserve(client, sku, quantity):
    if available(client, sku) < quantity:
        return None
    return client.post("http://stock/reservations", {"sku": sku, "quantity": quantity}, timeout=10)
