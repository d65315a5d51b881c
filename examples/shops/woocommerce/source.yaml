# WooCommerce with High-Performance Order Storage.
# It counts the orders that WooCommerce's Analytics counts by default. A total includes tax and shipping.
orders:
  topic: shop.wordpress.wp_wc_orders
  debezium: true
  where: {type: shop_order}
  skip: {status: [wc-pending, wc-failed, wc-cancelled, wc-checkout-draft, auto-draft, trash]}
  fields:
    order-id: id
    total: total_amount
    refund: {subtract: [refunds.total_amount]} # a refund is a row of the orders table, with a negative total
    currency: currency
    address: [shipping.state, billing.state, shipping.country, billing.country]
    created-at: date_created_gmt
  labels: {payment: payment_method}
  amounts: {tax: tax_amount}
joins:
  shipping: {topic: shop.wordpress.wp_wc_order_addresses, order-id: order_id, where: {address_type: shipping}}
  billing: {topic: shop.wordpress.wp_wc_order_addresses, order-id: order_id, where: {address_type: billing}}
  refunds: {topic: shop.wordpress.wp_wc_orders, order-id: parent_order_id, where: {type: shop_order_refund}}
items:
  topic: shop.wordpress.wp_wc_order_product_lookup # Analytics keeps this table
  debezium: true
  fields:
    order-id: order_id
    goods-id: product_id
    cost: product_net_revenue
    quantity: product_qty
