-- The tables of examples/sources/debezium. They have no foreign key, since MariaDB's cascades never reach its log.
create table orders (
  id         bigint primary key,
  total      decimal(12, 2) not null,
  ship_city  text,
  status     varchar(20) not null default 'new',
  created_at timestamp not null default current_timestamp
);

create table order_items (
  id         bigint primary key,
  order_id   bigint not null,
  sku        text not null,
  unit_price decimal(10, 2) not null,
  quantity   integer not null
);
