-- For MariaDB: the columns of Magento's tables that matter here, and some invented rows.
create table sales_order (
  entity_id int unsigned auto_increment primary key,
  state varchar(32),
  base_currency_code varchar(3),
  base_grand_total decimal(20,4),
  base_total_canceled decimal(20,4),
  base_total_paid decimal(20,4),
  base_total_refunded decimal(20,4),
  base_tax_amount decimal(20,4),
  base_tax_canceled decimal(20,4),
  created_at timestamp not null default current_timestamp
);
create table sales_order_address (
  entity_id int unsigned auto_increment primary key,
  parent_id int unsigned,
  address_type varchar(255),
  region varchar(255),
  country_id varchar(2),
  telephone varchar(255)
);
create table sales_order_payment (
  entity_id int unsigned auto_increment primary key,
  parent_id int unsigned not null,
  method varchar(128)
);
create table sales_order_item (
  item_id int unsigned auto_increment primary key,
  order_id int unsigned not null default 0,
  parent_item_id int unsigned,
  sku varchar(255),
  qty_ordered decimal(12,4) default 0,
  base_row_total decimal(20,4) not null default 0
);

insert into sales_order values
  (1, 'complete', 'EUR', 120, null, 120, 24, 20, null, '2026-03-01 09:30:00'),
  (2, 'processing', 'EUR', 45, 15, 30, null, 7.5, 2.5, '2026-03-02 14:00:00'),
  (3, 'new', 'EUR', 18, null, null, null, 3, null, '2026-03-02 16:10:00');
insert into sales_order_address values
  (1, 1, 'billing', 'Berlin', 'DE', '555-0100'),
  (2, 1, 'shipping', 'Bayern', 'DE', null),
  (3, 2, 'billing', null, 'NL', '555-0101'),
  (4, 3, 'billing', 'Berlin', 'DE', null);
insert into sales_order_payment values (1, 1, 'braintree'), (2, 2, 'checkmo'), (3, 3, 'checkmo');
insert into sales_order_item values
  (1, 1, null, 'COAT-M', 1, 80), (2, 1, 1, 'COAT-M', 1, 0), (3, 1, null, 'SOCKS', 2, 20), (4, 2, null, 'MUG', 3, 37.5), (5, 3, null, 'CAP', 1, 15);
