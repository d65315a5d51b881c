# Etsy's sold order items. Item Total is price times quantity, so totals are before the order's discount and shipping.
version: 1
name: Etsy sold order items
recognised-by: [Sale Date, Item Name, Item Total, Transaction ID, Listing ID]
column:
  - cost=Item Total
  - total=none
  - address=Ship State
  - address=Delivery State
  - address=Ship City
  - address=Delivery City
  - currency=Currency
  - created-at=Sale Date
  - paid-at=Date Paid
