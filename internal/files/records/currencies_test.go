package records

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/files/mapping"
)

func TestOrdersAndItemsCarryTheirCurrency(t *testing.T) {
	const lines = "order id,sku,line total,address,currency\n"
	for _, c := range []struct{ name, file, want, said string }{
		{"a column", "id,total,address,currency\n1,5,a,usd\n2,6,a,JPY\n", "1:5USD 2:6JPY", ""},
		{"signs", "id,total,address\n1,€5,a\n2,US$6,a\n3,$7,a\n", "1:5EUR 2:6USD 3:7$", ""},
		{"one sign", "id,total,address\n1,¥5,a\n", "1:5¥", ""},
		{"both widths of a sign", "id,total,address,currency\n1,¥5,a,\n2,￥6,a,\n3,7,a,￥\n", "1:5¥ 2:6¥ 3:7¥", ""},
		{"two signs", "id,total,address\n1,$5,a\n2,¥6,a\n", "1:5$ 2:6¥", ""},
		{"a sign beside another row's code", "id,total,address\n1,$5,a\n2,CA$6,a\n", "1:5$ 2:6CAD", ""},
		{"a code beats a sign that fits", "id,total,address,currency\n1,$5,a,UYU\n2,฿6,a,THB\n", "1:5UYU 2:6THB", ""},
		{"the only one is every row's", "id,total,address\n1,5,a\n2,$6,a\n", "1:5$ 2:6$", ""},
		{"a header", "id,Total (EUR),address\n1,5,a\n2,$6,a\n", "1:5EUR bad", "only one currency"},
		{"amounts at odds", "id,total,paid,address\n1,$5,¥5,a\n2,$6,6,a\n", "bad 2:6$", `paid names "¥"`},
		{"no code", "id,total,address,currency\n1,5,a,USD\n2,6,a,paid in cash on delivery\n", "1:5USD bad", "currency=none"},
		{"items alone", "order id,sku,cost\n1,x,$5\n2,y,€6\n", "x:$ y:EUR", ""},
		{"a row at odds", "id,total,address,currency\n1,$5,a,CAD\n2,€6,a,USD\n3,7,a,EUR\n", "1:5CAD bad 3:7EUR", `total names "EUR"`},
		{"a blank", "id,total,address,currency\n1,5,a,USD\n2,6,a,\n3,7,a,EUR\n", "1:5USD 2:6 3:7EUR", `order "2" names no currency`},
		{"versions", "id,total,address,currency\n1,5,a,USD\n1,6,a,EUR\n", "1:5USD 1:6EUR", "the last row wins"},
		{"lines share one", lines + "1,x,5,a,\n2,x,1,a,EUR\n1,y,6,a,USD\n", "1:11USD x:USD 2:1EUR x:EUR y:USD", ""},
		{"lines at odds", lines + "1,x,5,a,USD\n1,y,6,a,JPY\n2,x,1,a,EUR\n", "bad bad 2:1EUR x:EUR", "different currencies"},
		{"JSON Lines", `{"orderId":"1","total":5,"address":"a","currency":"USD"}` + "\n" + `{"orderId":"2","total":6,"address":"a","currency":"JPY"}`, "1:5USD 2:6JPY", ""},
	} {
		batch, err := Open(mapping.Options{}, inputsOf([]string{c.file}))
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		var got, causes []string
		notes, err := batch.Read(func(row *Row) error {
			for _, o := range row.Orders {
				got = append(got, fmt.Sprintf("%s:%s%s", o.ID, o.Total, o.Currency))
			}
			for _, item := range row.Items {
				got = append(got, item.GoodsID+":"+item.Currency)
			}
			if row.Err != nil {
				got, causes = append(got, "bad"), append(causes, row.Err.Error())
			}
			return nil
		})
		said := strings.Join(append(notes, causes...), "\n")
		if err != nil || strings.Join(got, " ") != c.want || !strings.Contains(said, c.said) || c.said == "" && said != "" {
			t.Errorf("%s: got %q, %q and %v, want %q and %q", c.name, got, said, err, c.want, c.said)
		}
	}
	if _, _, err := describe(mapping.Options{}, "id,Total (EUR),Paid (USD),address\n1,5,5,a\n"); err == nil || !strings.Contains(err.Error(), "header mixes") {
		t.Errorf("a header with two: %v", err)
	}
}

// São Paulo's 4 November 2018 began at 01:00, which was 03:00 UTC.
func TestADateWithNoMidnightStaysThatDay(t *testing.T) {
	check(t, []example{{
		file: "id,total,address,created at\n1,5,a,2018-11-04\n", flags: mapping.Options{Timezone: "America/Sao_Paulo"}, want: "2 1|5|a@2018-11-04T03:00",
	}})
}
