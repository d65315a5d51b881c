replace into sales_order values ({30}, '{complete|closed|new|canceled}', 'EUR', {9000} / 100, {null|5}, {null|7}, {null|2}, 1, null, now());
replace into sales_order_address values ({60}, {30}, '{billing|shipping}', {null|'Berlin'|'Texas'}, '{DE|US}', '555-0100');
replace into sales_order_payment values ({30}, {30}, '{checkmo|braintree}');
replace into sales_order_item values ({60}, {30}, {null|null|1}, 'SKU-{20}', {3}, {9000} / 100);
