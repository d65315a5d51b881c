with counted as (
  select o.id, currency, total_amount as total, 0 as paid,
    (select -sum(total_amount) from wp_wc_orders r where r.parent_order_id = o.id and r.type = 'shop_order_refund') as refund,
    coalesce(nullif(s.state, ''), nullif(b.state, ''), s.country, b.country) as address
  from wp_wc_orders o
  left join wp_wc_order_addresses s on s.order_id = o.id and s.address_type = 'shipping'
  left join wp_wc_order_addresses b on b.order_id = o.id and b.address_type = 'billing'
  where type = 'shop_order' and status not in ('wc-pending', 'wc-cancelled', 'trash')
), items as (select order_id, concat(product_id) as goods, product_net_revenue as cost from wp_wc_order_product_lookup)
