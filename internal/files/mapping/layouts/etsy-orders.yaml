# Etsy's sold orders, one to a row. Order Value leaves out shipping and discounts, and SKU covers the whole order.
version: 1
name: Etsy sold orders
recognised-by: [Order ID, Number of Items, Order Value, Order Total, Card Processing Fees]
column:
  - order-id=Order ID
  - goods-id=none
  - total=Order Total
  - address=Ship State
  - address=Delivery State
  - address=Ship City
  - address=Delivery City
  - currency=Currency
  - created-at=Sale Date
