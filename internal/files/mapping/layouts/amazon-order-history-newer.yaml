# The newer form of a buyer's order history from Amazon. Total Amount is one line's money, not the order's.
version: 1
name: Amazon order history, newer form
recognised-by: [Order ID, ASIN, Unit Price Tax, Original Quantity, Total Amount]
column:
  - order-id=Order ID
  - goods-id=ASIN
  - cost=Total Amount
  - total=none
  - address=Shipping Address
  - currency=Currency
  - created-at=Order Date
