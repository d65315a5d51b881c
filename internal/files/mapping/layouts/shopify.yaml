# Shopify's order export. Total stands on an order's first line only, and Lineitem price is for one piece.
version: 1
name: Shopify
recognised-by: [Name, Financial Status, Lineitem quantity, Lineitem price]
column:
  - order-id=Name
  - unit-price=Lineitem price
  - quantity=Lineitem quantity
  - total=Total
  - refund=Refunded Amount
  - address=Shipping Province
  - address=Shipping City
  - currency=Currency
  - created-at=Created at
  - paid-at=Paid at
