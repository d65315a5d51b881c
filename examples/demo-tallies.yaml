# The tallies of the compose stack's demo. `ordertally demo` sends the label, the amount and the lines that they need.
by-payment:
  by: [week, payment]
  sum: [total, refund, tax]
  timezone: UTC
best-sellers:
  from: lines
  by: [goods-id]
  sum: [cost, quantity]
