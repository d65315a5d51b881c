# Spree and Solidus.
# It counts the orders that have been through checkout and are not cancelled. A total includes tax and shipping.
# Refunds belong to payments and not to orders, so they are left out.
orders:
  topic: shop.public.spree_orders
  debezium: true
  where: {state: [complete, resumed, awaiting_return, returned, partially_canceled]}
  fields:
    order-id: id
    total: total
    currency: currency
    address: [state.name, shipping.state_name] # where a country has no list of states, the buyer types one
    created-at: [{path: completed_at, timezone: UTC}, {path: created_at, timezone: UTC}] # a cart can be weeks older than its checkout
  labels: {channel: channel}
  amounts: {tax: {add: [additional_tax_total, included_tax_total]}}
joins:
  shipping: {topic: shop.public.spree_addresses, by: ship_address_id}
  state: {topic: shop.public.spree_states, by: shipping.state_id}
items:
  topic: shop.public.spree_line_items
  debezium: true
  fields:
    order-id: order_id
    goods-id: variant_id
    unit-price: price
    quantity: quantity
