# TikTok Shop's order export. Order Amount stands on each of an order's lines, but Order Refund Amount is each line's
# own, so it is not read.
version: 1
name: TikTok Shop
recognised-by: [Order ID, SKU Unit Original Price, SKU Subtotal After Discount]
column:
  - order-id=Order ID
  - cost=SKU Subtotal After Discount
  - total=Order Amount
  - refund=none
  - address=State
  - address=Province
  - address=City
  - created-at=Created Time
  - paid-at=Paid Time
