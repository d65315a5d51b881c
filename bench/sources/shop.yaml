orders:
  debezium: true
  fields: {order-id: id, total: total, paid: paid, refund: {add: [refunds.amount]}, address: shipping.province, created-at: created_at}
  labels: {payment: payment_method}
joins:
  shipping: {topic: shop.addresses, order-id: order_id}
  refunds: {topic: shop.refunds, order-id: order_id}
items:
  debezium: true
  fields: {order-id: order_id, goods-id: sku, cost: cost, quantity: quantity}
