# PrestaShop 1.7 and later.
# It counts the valid orders, with shipping and without tax, each in its own currency and on the day it was placed.
# The dashboard's Sales can differ: it converts currencies, and goes by the day of the invoice.
orders:
  topic: shop.prestashop.ps_orders
  debezium: true
  where: {valid: 1}
  fields:
    order-id: id_order
    total: total_paid_tax_excl
    paid: total_paid_real
    refund: {add: [slips.total_products_tax_excl, slips.total_shipping_tax_excl]}
    currency: currency.iso_code
    address: [state.name, country.iso_code]
    created-at: {path: date_add, timezone: Europe/Paris} # the shop's own zone
  labels: {payment: payment}
  amounts: {tax: {add: [total_paid_tax_incl], subtract: [total_paid_tax_excl]}}
joins:
  slips: {topic: shop.prestashop.ps_order_slip, order-id: id_order}
  currency: {topic: shop.prestashop.ps_currency, by: id_currency}
  delivery: {topic: shop.prestashop.ps_address, by: id_address_delivery}
  state: {topic: shop.prestashop.ps_state, by: delivery.id_state}
  country: {topic: shop.prestashop.ps_country, by: delivery.id_country}
items:
  topic: shop.prestashop.ps_order_detail
  debezium: true
  fields:
    order-id: id_order
    goods-id: product_id
    cost: total_price_tax_excl
    quantity: product_quantity
