with counted as (
  select id_order as id, m.iso_code as currency, total_paid_tax_excl as total, total_paid_real as paid,
    (select sum(total_products_tax_excl + coalesce(total_shipping_tax_excl, 0)) from ps_order_slip r where r.id_order = o.id_order) as refund,
    coalesce(s.name, c.iso_code) as address
  from ps_orders o
  left join ps_currency m on m.id_currency = o.id_currency
  left join ps_address a on a.id_address = o.id_address_delivery
  left join ps_state s on s.id_state = a.id_state
  left join ps_country c on c.id_country = a.id_country
  where valid = 1
), items as (select id_order as order_id, concat(product_id) as goods, total_price_tax_excl as cost from ps_order_detail)
