-- For MariaDB: the columns of PrestaShop's tables that matter here, and some invented rows.
create table ps_orders (
  id_order int unsigned auto_increment primary key,
  id_currency int unsigned not null,
  id_address_delivery int unsigned not null,
  payment varchar(255) not null,
  total_paid_tax_incl decimal(20,6) not null default 0,
  total_paid_tax_excl decimal(20,6) not null default 0,
  total_paid_real decimal(20,6) not null default 0,
  valid int unsigned not null default 0,
  date_add datetime not null
);
create table ps_order_detail (
  id_order_detail int unsigned auto_increment primary key,
  id_order int unsigned not null,
  product_id int unsigned not null,
  product_quantity int unsigned not null default 0,
  total_price_tax_excl decimal(20,6) not null default 0
);
create table ps_order_slip (
  id_order_slip int unsigned auto_increment primary key,
  id_order int unsigned not null,
  total_products_tax_excl decimal(20,6),
  total_shipping_tax_excl decimal(20,6)
);
create table ps_address (
  id_address int unsigned auto_increment primary key,
  id_country int unsigned not null,
  id_state int unsigned, -- 0 where the country has no states
  phone varchar(32)
);
create table ps_currency (id_currency int unsigned auto_increment primary key, iso_code varchar(3) not null default '0');
create table ps_state (id_state int unsigned auto_increment primary key, name varchar(80) not null);
create table ps_country (id_country int unsigned auto_increment primary key, iso_code varchar(3) not null);

insert into ps_currency values (1, 'EUR');
insert into ps_country values (1, 'FR'), (2, 'IT');
insert into ps_state values (1, 'Milano'), (2, 'Roma');
insert into ps_address values (1, 2, 1, '555-0100'), (2, 1, 0, null);
insert into ps_orders values
  (1, 1, 1, 'Card', 120, 100, 120, 1, '2026-03-01 09:30:00'),
  (2, 1, 2, 'Bank transfer', 45, 37.5, 45, 1, '2026-03-02 14:00:00'),
  (3, 1, 2, 'Bank transfer', 18, 15, 0, 0, '2026-03-02 16:10:00');
insert into ps_order_detail values (1, 1, 11, 1, 80), (2, 1, 12, 2, 20), (3, 2, 13, 3, 37.5), (4, 3, 14, 1, 15);
insert into ps_order_slip values (1, 1, 20, 0);
