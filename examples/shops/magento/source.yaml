# Magento 2 and Adobe Commerce.
# It counts what the Orders report calls Sales Total, in each store's base currency.
orders:
  topic: shop.magento.sales_order
  debezium: true
  skip: {state: [new, pending_payment, canceled]}
  fields:
    order-id: entity_id
    total: {add: [base_grand_total], subtract: [base_total_canceled]}
    paid: base_total_paid
    refund: base_total_refunded
    currency: base_currency_code
    address: [shipping.region, billing.region, shipping.country_id, billing.country_id]
    created-at: created_at
  labels: {payment: payment.method}
  amounts: {tax: {add: [base_tax_amount], subtract: [base_tax_canceled]}}
joins:
  shipping: {topic: shop.magento.sales_order_address, order-id: parent_id, where: {address_type: shipping}}
  billing: {topic: shop.magento.sales_order_address, order-id: parent_id, where: {address_type: billing}}
  payment: {topic: shop.magento.sales_order_payment, order-id: parent_id}
items:
  topic: shop.magento.sales_order_item
  debezium: true
  skip: {parent_item_id: '*'} # the parts of a configurable product or a bundle, whose own row has the price
  fields:
    order-id: order_id
    goods-id: sku
    cost: base_row_total
    quantity: qty_ordered
