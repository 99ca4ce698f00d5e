"""Queries on orders."""

COLUMNS = ("id", "placed_at", "total_cents", "status")


def place(database, customer_id, placed_at, total_cents):
    with database:
        cursor = database.execute(
            "INSERT INTO orders (customer_id, placed_at, total_cents) VALUES (?, ?, ?)",
            (customer_id, placed_at, total_cents),
        )
    return cursor.lastrowid


def cancel(database, customer_id, order_id):
    """Return whether an open order of this customer's was cancelled."""
    with database:
        cursor = database.execute(
            "UPDATE orders SET status = 'cancelled' "
            "WHERE id = ? AND customer_id = ? AND status = 'open'",
            (order_id, customer_id),
        )
    return cursor.rowcount == 1


def count(database, customer_id):
    query = "SELECT COUNT(*) FROM orders WHERE customer_id = ?"
    return database.execute(query, (customer_id,)).fetchone()[0]


def of_customer(database, customer_id, sort, limit, offset):
    query = (
        f"SELECT {', '.join(COLUMNS)} FROM orders WHERE customer_id = ? "
        f"ORDER BY {sort}, id LIMIT ? OFFSET ?"
    )
    rows = database.execute(query, (customer_id, limit, offset))
    return [dict(zip(COLUMNS, row)) for row in rows]
