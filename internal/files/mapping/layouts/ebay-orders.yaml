# eBay's orders report. Sold For is for one piece, and an order of several items has its Total Price on a row of its
# own that names no item.
version: 1
name: eBay orders report
recognised-by: [Sales Record Number, Order Number, Item Number, Quantity, Sold For, Total Price]
column:
  - order-id=Order Number
  - unit-price=Sold For
  - quantity=Quantity
  - total=Total Price
  - address=Ship To State
  - address=Post To County
  - address=Ship To City
  - address=Post To City
  - created-at=Sale Date
  - paid-at=Paid On Date
