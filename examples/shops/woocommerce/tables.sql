-- For MariaDB: the columns of WooCommerce's tables that matter here, and some invented rows.
create table wp_wc_orders (
  id bigint unsigned primary key,
  status varchar(20),
  currency varchar(10),
  type varchar(20),
  tax_amount decimal(26,8),
  total_amount decimal(26,8),
  date_created_gmt datetime,
  parent_order_id bigint unsigned,
  payment_method varchar(100)
);
create table wp_wc_order_addresses (
  id bigint unsigned auto_increment primary key,
  order_id bigint unsigned not null,
  address_type varchar(20),
  state text,
  country text,
  phone varchar(100),
  unique (address_type, order_id)
);
create table wp_wc_order_product_lookup (
  order_item_id bigint unsigned primary key,
  order_id bigint unsigned not null,
  product_id bigint unsigned not null,
  product_qty int not null,
  product_net_revenue double not null default 0
);

insert into wp_wc_orders values
  (1, 'wc-completed', 'EUR', 'shop_order', 20, 120, '2026-03-01 09:30:00', 0, 'stripe'),
  (2, 'wc-processing', 'EUR', 'shop_order', 7.5, 45, '2026-03-02 14:00:00', 0, 'bacs'),
  (3, 'wc-cancelled', 'EUR', 'shop_order', 3, 18, '2026-03-02 16:10:00', 0, 'stripe'),
  (4, 'wc-completed', 'EUR', 'shop_order_refund', -4, -24, '2026-03-05 08:00:00', 1, null);
insert into wp_wc_order_addresses values
  (1, 1, 'billing', 'DE-BE', 'DE', '555-0100'),
  (2, 1, 'shipping', 'DE-BY', 'DE', null),
  (3, 2, 'billing', '', 'FR', '555-0101'),
  (4, 3, 'billing', 'DE-BE', 'DE', null);
insert into wp_wc_order_product_lookup values (1, 1, 11, 1, 80), (2, 1, 12, 2, 20), (3, 2, 13, 3, 37.5), (4, 3, 14, 1, 15), (5, 4, 12, -2, -20);
