"""Invoices and their totals."""

from . import money

TAX_RATES = {"standard": 2000, "reduced": 550, "exempt": 0}


class Line:
    """A quantity of one product."""

    def __init__(self, description, unit_cents, quantity=1, tax="standard"):
        if quantity <= 0:
            raise ValueError("the quantity must be positive")
        if tax not in TAX_RATES:
            raise ValueError(f"unknown tax class: {tax}")
        self.description = description
        self.unit_cents = unit_cents
        self.quantity = quantity
        self.tax = tax

    @property
    def gross(self):
        return self.unit_cents * self.quantity


class Invoice:
    """Lines, with an optional discount on the whole order."""

    def __init__(self, number, lines, discount=0):
        self.number = number
        self.lines = list(lines)
        self.discount = discount
        if discount > self.subtotal:
            raise ValueError("the discount is larger than the order")

    @property
    def subtotal(self):
        return sum(line.gross for line in self.lines)

    def line_discounts(self):
        """The discount is spread over the lines because their tax rates differ."""
        if not self.discount:
            return [0] * len(self.lines)
        return money.allocate(self.discount, [line.gross for line in self.lines])

    def net_by_class(self):
        nets = {}
        for line, discount in zip(self.lines, self.line_discounts()):
            nets[line.tax] = nets.get(line.tax, 0) + line.gross - discount
        return nets

    @property
    def tax(self):
        nets = self.net_by_class()
        return sum(money.percent_of(net, TAX_RATES[name]) for name, net in nets.items())

    @property
    def total(self):
        return sum(self.net_by_class().values()) + self.tax

    def render(self):
        rows = [f"Invoice {self.number}"]
        for line, discount in zip(self.lines, self.line_discounts()):
            amount = money.display(line.gross - discount)
            rows.append(f"{line.quantity:>3} x {line.description:<24}{amount:>12}")
        rows.append(f"{'Tax':<30}{money.display(self.tax):>12}")
        rows.append(f"{'Total':<30}{money.display(self.total):>12}")
        return "\n".join(rows)
