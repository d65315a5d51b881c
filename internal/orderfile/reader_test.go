package orderfile

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

const ordersHeader = "订单编号,总金额,买家实际支付金额,收货地址 ,订单创建时间,订单付款时间 ,退款金额"

// describe prints each row as its line and its records, "bad" or "skip".
func describe(in io.Reader) (string, error) {
	r, err := NewReader(in)
	var rows []string
	for err == nil {
		var row *Row
		if row, err = r.Next(); err != nil {
			break
		}
		text := ""
		for _, o := range row.Orders {
			text += fmt.Sprintf(" %s|%s|%s|%s|%s", o.ID, o.Total, o.Paid, o.Address, o.Refund)
		}
		for _, it := range row.Items {
			text += fmt.Sprintf(" %s|%s|%s", it.OrderID, it.GoodsID, it.Cost)
		}
		if row.Err != nil {
			text += " bad"
		} else if text == "" {
			text = " skip"
		}
		rows = append(rows, fmt.Sprint(row.Line, text, strings.Repeat(" warning", len(row.Warnings))))
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return strings.Join(rows, "; "), err
}

func TestRows(t *testing.T) {
	for _, c := range []struct{ name, file, want string }{
		{"empty", "", ""},
		{"header alone", ordersHeader, ""},
		{"spaces", "订单ID 商品ID 金额\n01  tea 9.50\n", "2 01|tea|9.5"},
		{"commas", "1,green tea,5\n2, cup ,6", "1 1|green tea|5; 2 2|cup|6"},
		{"tabs", "Order ID\tGoods ID\tCost\n1\tpack 2 of tea\t5\t\n", "2 1|pack 2 of tea|5"},
		{"triples", "1 a 5 2 b 6\n3 c 7\t4 d\t8\n", "1 1|a|5 2|b|6; 2 3|c|7 4|d|8"},
		{"slipped triples", "1 a 5\n2 green tea cup set 6\n3 c 7 4\n", "1 1|a|5; 2 bad; 3 bad"},
		{"BOM, CRLF and blank lines", "\ufeff\r\norder_id,goods_id,cost\r\n\r\n1,tea,5\r\n", "4 1|tea|5"},
		{"BOM before data", "\ufeff1,tea,5", "1 1|tea|5"},
		{"bad first item", "A,tea,free\nB,cup,5\n", "1 bad; 2 B|cup|5"},
		{"bad first item with known words", "order1,item,price\nB,cup,5\n", "1 bad; 2 B|cup|5"},
		{"bad first order", "x,none,,上海,,,\n2,5,,,,,\n", "1 bad; 2 2|5|0|(none)|0"},
		{"first order cut to an item's shape", "1,7,7\n2,5,4,a,,,1\n3,6,6,b,,,0\n", "1 bad; 2 2|5|4|a|1; 3 3|6|6|b|0"},
		{"orders", ordersHeader + "\r\n1,178.8,0.0,上海,2020-02-21 00:00:00,,0.0\r\n", "2 1|178.8|0|上海|0"},
		{"orders with tabs", "1\t5\t4\tNew York\t\t\t1", "1 1|5|4|New York|1"},
		{"bad money", ordersHeader + "\n1,,0,a,,,0\n2,5,x,a,,,0\n3,5,0,a,,,x\n4,1,234,0,a,,,0\n,5,0,a,,,0", "2 bad; 3 bad; 4 bad; 5 bad; 6 bad"},
		{"bad times", "1,5,4,a,last Tuesday,02/03/2020,0\n2,5,4,a,9999-12-31T23:59:59-05:00,,0", "1 1|5|4|a|0 warning warning; 2 2|5|4|a|0 warning"},
		{"quotes", "1,\"tea, \"\"green\"\"\",5\n2,3\" nail,6\n", `1 1|tea, "green"|5; 2 2|3" nail|6`},
		{"cell over two lines", "0,a,1\n1,\"b\nc\",5\n2,d,6\n", "1 0|a|1; 2 1|b\nc|5; 4 2|d|6"},
		{"stray quote", "1,\"a,5\n2,b,6\n3,\"c\",7\n", "1 bad; 2 2|b|6; 3 3|c|7"},
		{"concatenated", "order,goods,cost\n1,a,5\n,,\n\ufefforder,goods,cost\n2,b,6", "2 1|a|5; 3 skip; 4 skip; 5 2|b|6"},
		{"not UTF-8", "1,a,5\n2,\xc9\xcf,6\n", "1 1|a|5; 2 bad"},
		{"long line", "1 a 5\n2 b 6" + strings.Repeat(" ", 2*maxLineBytes) + "7\n3 c 8", "1 1|a|5; 2 bad; 3 3|c|8"},
	} {
		if got, err := describe(strings.NewReader(c.file)); got != c.want || err != nil {
			t.Errorf("%s: got %q and %v, want %q", c.name, got, err, c.want)
		}
	}
}

func TestFileThatWouldBeMisreadIsRefused(t *testing.T) {
	for file, want := range map[string]string{
		"Dear diary,\nnothing happened.\n":                   "neither",
		"a;b;c;d\n1;2;3;4\n":                                 "neither",
		"notes\nsee you at ten\nroom number 5\nbye\n":        "neither",
		"1,5,5,\xc9\xcf\xba\xa3,,,0\n":                       "UTF-8",
		"goods_id,order_id,cost\ntea,1,5\n":                  `column 1 is called "goods_id"`,
		"order_id,goods_id,quantity\n1,tea,5\n":              `column 3 is called "quantity"`,
		"id,paid,total,address,created,paid_at,refund\n":     `column 2 is called "paid"`,
		"order,goods,cost\n1,a,5\ngoods,order,cost\nb,2,6\n": "line 3 is another header",
	} {
		if _, err := describe(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

func TestLineCutByAFailureIsNoRow(t *testing.T) {
	failure := errors.New("disk fault")
	got, err := describe(io.MultiReader(strings.NewReader("1 a 500\n2 b 6"), iotest.ErrReader(failure)))
	if got != "1 1|a|500" || !errors.Is(err, failure) {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestTimesWithoutAZoneAreUTC(t *testing.T) {
	want := time.Date(2020, 2, 1, 9, 5, 0, 0, time.UTC)
	r := new(Reader)
	for _, cell := range []string{"2020/2/1 9:05", "2020-02-01 09:05:00", "2020-02-01T17:05:00+08:00", "2020-02-01 04:05:00 -0500"} {
		if got := r.time("time", cell, new(Row)); !got.Equal(want) {
			t.Errorf("%s is read as %v", cell, got)
		}
	}
}
