# eBay's transaction report, a ledger that also holds payouts, fees and refunds. Totals are the items sold, without
# shipping or tax.
version: 1
name: eBay transaction report
recognised-by: [Type, Order number, Net amount, Item ID, Item title, Item subtotal]
column:
  - order-id=Order number
  - cost=Item subtotal
  - total=none
  - address=Ship to province/region/state
  - address=Ship to city
  - address=Ship to country
  - currency=Transaction currency
  - created-at=Transaction creation date
  - created-at=Transaction date
only:
  - Type=Order
