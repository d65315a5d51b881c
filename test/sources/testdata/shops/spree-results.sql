with counted as (
  select o.id, currency, total, 0 as paid, 0 as refund, coalesce(s.name, a.state_name) as address
  from spree_orders o
  left join spree_addresses a on a.id = o.ship_address_id
  left join spree_states s on s.id = a.state_id
  where state not in ('cart', 'canceled')
), items as (select order_id, concat(variant_id) as goods, price * quantity as cost from spree_line_items)
