package records

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/pkg/order"
)

// totalsOf sums what describe has printed, as "address total/orders". With no orders it sums the items.
func totalsOf(described string) string {
	orders, sums, counts := map[string][]string{}, map[string]order.Amount{}, map[string]int{}
	var items order.Amount
	for row := range strings.SplitSeq(described, "; ") {
		if parts := strings.Split(row, "|"); len(parts) > 2 {
			orders[strings.Fields(parts[0])[1]] = parts
		} else if parts := strings.Split(row, ":"); len(parts) == 3 {
			items = items.Add(order.MustAmount(parts[2]))
		}
	}
	for _, parts := range orders {
		place := strings.FieldsFunc(parts[2], func(r rune) bool { return r == ' ' || r == '@' })[0]
		sums[place], counts[place] = sums[place].Add(order.MustAmount(parts[1])), counts[place]+1
	}
	var all []string
	for _, place := range slices.Sorted(maps.Keys(sums)) {
		all = append(all, fmt.Sprintf("%s %s/%d", place, sums[place], counts[place]))
	}
	if all == nil {
		return "items " + items.String()
	}
	return strings.Join(all, ", ")
}

func TestMarketplacesExportsAreRightOrAsk(t *testing.T) {
	const shopee = "order-id=ID do pedido; address=UF; total=Valor Total"
	for _, c := range []struct{ file, answers, want string }{
		{"exports/stray-quote.tsv", "--rows-in-quotes rows", "Graz 110/2, Oslo 30/2, Porto 70/2"},
		{"exports/seller-state.csv", "address=end_customer_state", "Assam 300/2, Bihar 200/1, Kerala 200/2, Punjab 300/1"},
		{"exports/unknown-header.xlsx", shopee, "Bahia 64.8/2, Ceará 85/2, Pará 19.9/1"},
		{"exports/split-on-blanks.csv", shopee, "Bahia 64.8/2, Ceará 85/2, Pará 19.9/1"},
		{"exports/quantity-as-total.csv", "order-id=Номер заказа; address=none; goods-id=Артикул; unit-price=Итоговая стоимость товара; quantity=Количество", "items 2410"},
		{"exports/list-price.csv", "", "RJ 35/1, SC 55/1, SP 77/2"},
		{"exports/pack-rows.csv", "order-id=N.º de venda; address=Cidade", "Belém 20/1, Natal 53/2, Recife 20/1"},
		{"exports/blank-amounts.csv", "address=ship_state", "Kerala 449/1, Maharashtra 699/2, Uttar 199/1"},
		{"exports/refund-row.csv", "", "Graz 0/1, Oslo 40/2, Porto 40/2"},
		{"doubtful/douyin-unit-price.csv", "", "四川省 40/1, 浙江省 95/1"},
		{"doubtful/blank-order-id-column.csv", "", "ME 12/1, OR 30/2"},
		{"doubtful/discount-rate.csv", "discount=discount", "Norway 155/1, Peru 45/1"},
		{"doubtful/purchase-address.csv", "", "1 39/1, 2 4.5/1"},
		{"doubtful/ebay-dashes.csv", "", "US 54/2"},
		{"doubtful/total-owed.csv", "", "Northtown 32.4/1, Southtown 48.6/1"},
		{"doubtful/paypal-no-goods.csv", "cost=Gross", "Northtown 140/14"},
		{"doubtful/json-array.json", "", "Norway 10/1, Peru 25/1"},
	} {
		file, err := os.ReadFile(checkout.Data(t, c.file))
		must(t, err)
		answers := slices.DeleteFunc(strings.Split(c.answers, "; "), func(a string) bool { return a == "" })
		if described, _ := answer(t, mapping.Options{}, string(file), answers...); totalsOf(described) != c.want {
			t.Errorf("%s gives %s, want %s", c.file, totalsOf(described), c.want)
		}
	}
}
