with counted as (
  select o.entity_id as id, base_currency_code as currency, base_grand_total - coalesce(base_total_canceled, 0) as total,
    base_total_paid as paid, base_total_refunded as refund,
    coalesce(
      (select region from sales_order_address a where parent_id = o.entity_id and region is not null
        order by address_type desc, a.entity_id desc limit 1),
      (select country_id from sales_order_address a where parent_id = o.entity_id order by address_type desc, a.entity_id desc limit 1)
    ) as address
  from sales_order o where state not in ('new', 'canceled')
), items as (select order_id, sku as goods, base_row_total as cost from sales_order_item where parent_item_id is null)
