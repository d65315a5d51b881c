# A buyer's order history from Amazon. Total Owed is one line's money, with its tax, shipping and discounts.
version: 1
name: Amazon order history
recognised-by: [Order ID, ASIN, Unit Price Tax, Total Owed]
column:
  - order-id=Order ID
  - goods-id=ASIN
  - cost=Total Owed
  - total=none
  - address=Shipping Address
  - currency=Currency
  - created-at=Order Date
