-- For PostgreSQL: the columns of Spree's tables that matter here, and some invented rows.
create table spree_orders (
  id bigserial primary key,
  state varchar,
  currency varchar,
  total numeric(10,2) not null default 0,
  additional_tax_total numeric(10,2) default 0,
  included_tax_total numeric(10,2) not null default 0,
  ship_address_id bigint,
  channel varchar default 'spree',
  created_at timestamp(6) not null,
  completed_at timestamp
);
create table spree_line_items (
  id bigserial primary key,
  order_id bigint,
  variant_id bigint,
  quantity integer not null,
  price numeric(10,2) not null
);
create table spree_addresses (id bigserial primary key, state_id bigint, state_name varchar, phone varchar);
create table spree_states (id bigserial primary key, name varchar);

insert into spree_states values (1, 'Bayern'), (2, 'Berlin');
insert into spree_addresses values (1, 1, null, '555-0100'), (2, null, 'Utrecht', null);
insert into spree_orders values
  (1, 'complete', 'EUR', 120, 20, 0, 1, 'spree', '2026-02-27 20:00:00', '2026-03-01 09:30:00'),
  (2, 'complete', 'EUR', 45, 0, 7.5, 2, 'spree', '2026-03-02 13:50:00', '2026-03-02 14:00:00'),
  (3, 'cart', 'EUR', 15, 0, 0, null, 'spree', '2026-03-02 16:10:00', null);
insert into spree_line_items values (1, 1, 11, 1, 80), (2, 1, 12, 2, 10), (3, 2, 13, 3, 15), (4, 3, 14, 1, 15);
