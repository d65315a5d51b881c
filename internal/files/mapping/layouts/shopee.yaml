# Shopee's order export in English. Totals are the sum of Product Subtotal, before vouchers and shipping.
version: 1
name: Shopee
recognised-by: [Order ID, Order Creation Date, Deal Price, Product Subtotal]
column:
  - order-id=Order ID
  - goods-id=Product Name
  - cost=Product Subtotal
  - total=none
  - address=Province
  - address=State
  - address=City
  - created-at=Order Creation Date
  - paid-at=Order Paid Time
