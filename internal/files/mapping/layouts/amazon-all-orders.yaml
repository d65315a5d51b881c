# Amazon's all-orders report for sellers. item-price covers the whole line, before its promotion and shipping.
version: 1
name: Amazon all-orders report
recognised-by: [amazon-order-id, purchase-date, order-status, quantity, item-price]
column:
  - order-id=amazon-order-id
  - goods-id=sku
  - goods-id=asin
  - cost=item-price
  - discount=item-promotion-discount
  - total=none
  - address=ship-state
  - address=ship-city
  - currency=currency
  - created-at=purchase-date
  - updated-at=none
discount-as: amount
