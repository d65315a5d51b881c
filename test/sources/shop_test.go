package sources

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/connect"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
)

// shop changes the tables of examples/sources/debezium at random, in SQL that PostgreSQL and MariaDB both take.
type shop struct {
	connect.Database
	t             *testing.T
	random        *rand.Rand
	orders, lines int // the highest ids
}

func (s *shop) results() oracle.Results {
	return results(s.t,
		s.SQL(`select coalesce(ship_city, '(none)'), sum(total), count(*) from orders where status <> 'cancelled' group by 1`),
		s.SQL(`select order_id, sku, cost from (
			select order_id, sku, unit_price * quantity as cost,
				row_number() over (partition by order_id order by unit_price * quantity desc, sku) as place
			from order_items join orders on orders.id = order_id where status <> 'cancelled'
		) ranked where place = 1`))
}

func (s *shop) trade(changes int) {
	var script strings.Builder
	for range changes {
		script.WriteString(s.change() + ";\n")
	}
	s.SQL(script.String())
}

// change returns a transaction. One that names a row that is gone does nothing.
func (s *shop) change() string {
	r := s.random
	pick := func(values ...string) string { return values[r.IntN(len(values))] }
	order, line := r.IntN(s.orders+1), r.IntN(s.lines+1)
	city := pick("'Oslo'", "'São Paulo'", "'北京'", "'Washington, D.C.'", "null", fmt.Sprintf("'Town %d'", r.IntN(40)))
	price := func() string { return pick("10", "20", fmt.Sprintf("%d / 100.0", r.IntN(100_000)-5_000)) } // with ties
	switch r.IntN(12) {
	case 0:
		return fmt.Sprintf("update orders set total = %s where id = %d", price(), order)
	case 1:
		return fmt.Sprintf("update orders set ship_city = %s where id = %d", city, order)
	case 2:
		return fmt.Sprintf("update orders set status = '%s' where id between %d and %[2]d + 2", pick("cancelled", "paid", "paid"), order)
	case 3:
		return fmt.Sprintf("delete from orders where id = %d", order)
	case 4:
		s.orders++
		return fmt.Sprintf("update orders set id = %d where id = %d", s.orders, order)
	case 5:
		return fmt.Sprintf("update order_items set unit_price = %s where id = %d", price(), line)
	case 6:
		return fmt.Sprintf("update order_items set order_id = %d where id = %d and exists (select 1 from orders where id = %[1]d)", order, line)
	case 7:
		return fmt.Sprintf("delete from order_items where id = %d", line)
	}
	s.orders++
	insert := fmt.Sprintf("begin; insert into orders (id, total, ship_city) values (%d, %s, %s);", s.orders, price(), city)
	for range r.IntN(4) {
		s.lines++
		insert += fmt.Sprintf("insert into order_items values (%d, %d, 'SKU-%d', %s, %d);", s.lines, s.orders, r.IntN(30), price(), 1+r.IntN(3))
	}
	return insert + pick("commit", "commit", "commit", "commit", "rollback")
}
