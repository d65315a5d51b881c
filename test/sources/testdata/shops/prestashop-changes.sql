replace into ps_orders values ({30}, 1, {15}, 'Card', 99, {9000} / 100, {90}, {1|1|0}, '2026-03-01 12:00:00');
replace into ps_order_detail values ({60}, {30}, {20}, {3}, {9000} / 100);
replace into ps_order_slip values ({15}, {30}, {900} / 100, {null|4});
replace into ps_address values ({15}, {3}, {0|1|2|3|null}, '555-0100');
replace into ps_state values ({3}, '{Milano|Roma|Torino}');
replace into ps_country values ({3}, '{FR|IT|ES}');
