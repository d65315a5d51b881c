package records

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/rows"
)

const ordersHeader = "订单编号,总金额,买家实际支付金额,收货地址 ,订单创建时间,订单付款时间 ,退款金额"

func inputsOf(files []string) (inputs []Input) {
	for i, file := range files {
		inputs = append(inputs, Input{Name: fmt.Sprint("f", i), Open: func(use func(*io.SectionReader) error) error {
			return use(io.NewSectionReader(strings.NewReader(file), 0, int64(len(file))))
		}})
	}
	return inputs
}

// describe prints each row as its line and its records, "bad" or "skip". What was said comes apart.
func describe(flags mapping.Options, files ...string) (described, said string, err error) {
	batch, err := Open(flags, inputsOf(files))
	if err != nil {
		return "", "", err
	}
	var all []string
	notes, err := batch.Read(func(row *Row) error {
		text := fmt.Sprint(row.Line)
		for _, o := range row.Orders {
			text += strings.TrimSuffix(fmt.Sprintf(" %s|%s|%s|%s|%s", o.ID, o.Total, o.Address, o.Paid, o.Refund), "|0|0")
			for _, moment := range []time.Time{o.CreatedAt, o.UpdatedAt} {
				if !moment.IsZero() {
					text += moment.UTC().Format("@2006-01-02T15:04")
				}
			}
		}
		for _, it := range row.Items {
			text += fmt.Sprintf(" %s:%s:%s", it.OrderID, it.GoodsID, it.Cost)
		}
		if row.Err != nil {
			text, said = text+" bad", said+row.Err.Error()+"\n"
		} else if row.Skipped != "" {
			text += " skip"
		}
		all = append(all, text)
		return nil
	})
	return strings.Join(all, "; "), said + strings.Join(notes, "\n"), err
}

type example struct {
	name, file, want string
	said             string // a part of what is said
	flags            mapping.Options
}

func check(t *testing.T, examples []example) {
	t.Helper()
	for _, c := range examples {
		got, said, err := describe(c.flags, strings.Split(c.file, "\f\f")...)
		if got != c.want || err != nil || !strings.Contains(said, c.said) || c.said == "" && strings.Contains(said, "warning") {
			t.Errorf("%s: got %q, %q and %v, want %q and %q", c.name, got, said, err, c.want, c.said)
		}
	}
}

func columns(pairs ...string) mapping.Options { return mapping.Options{Column: pairs} }

func TestLayouts(t *testing.T) {
	gbk, _ := simplifiedchinese.GBK.NewEncoder().String("订单号,总金额,地址\n1,5,上海\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("订单号\t总金额\t地址\r\n1\t5\t上海\r\n")
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, "1 tea 5\n")
	_ = w.Close()
	check(t, []example{
		{name: "empty"},
		{name: "header alone", file: ordersHeader},
		{name: "spaces", file: "订单ID 商品ID 金额\n01  \"green tea\" 9.50\n", want: "2 01:green tea:9.5"},
		{name: "commas", file: "1,green tea,5\n2, cup ,6", want: "1 1:green tea:5; 2 2:cup:6"},
		{name: "tabs", file: "Order ID\tGoods ID\tCost\n1\tpack 2 of tea\t5\t\n", want: "2 1:pack 2 of tea:5"},
		{name: "tabs that blanks would fit too", file: "Order ID\tItem\tCost\n1\tgreen tea\t5\n", want: "2 1:green tea:5"},
		{name: "semicolons and decimal commas", file: "1;tea;5,5\n2;cup;1.234,5\n", want: "1 1:tea:5.5; 2 2:cup:1234.5"},
		{name: "pipes, CR, any order", file: "x|COST|goods_id|Order #\r1,2|5|tea|7\r", want: "2 7:tea:5", said: "no known address"},
		{name: "triples", file: "1 a 5 2 b 6\n3 c 7\t4 d\t8\n", want: "1 1:a:5; 1 2:b:6; 2 3:c:7; 2 4:d:8"},
		{name: "slipped triples", file: "1 a 5\n2 green tea cup set 6\n3 c 7 4\n", want: "1 1:a:5; 2 bad; 3 bad"},
		{name: "BOM, CRLF and blank lines", file: "\ufeff\r\norder_id,goods_id,cost\r\n\r\n1,tea,5\r\n", want: "4 1:tea:5"},
		{name: "bad first item", file: "1,tea,free\n2,cup,5\n", want: "1 bad; 2 2:cup:5"},
		{name: "first order cut to an item's shape", file: "1,7,7\n2,5,4,a,,,1\n3,6,6,b,,,0\n", want: "1 bad; 2 2|5|a|4|1; 3 3|6|b|6|0"},
		{name: "orders", file: ordersHeader + "\r\n1,178.8,0.0,上海,2020-02-21 00:00:00,,0.0\r\n", want: "2 1|178.8|上海@2020-02-21T00:00"},
		{name: "bad money", file: ordersHeader + "\n1,,0,a,,,0\n2,5,x,a,,,0\n4,1,234,0,a,,,0\n,5,0,a,,,0\n5,5,,a,,,NULL", want: "2 bad; 3 bad; 4 bad; 5 bad; 6 5|5|a"},
		{name: "slipped into a blank column", file: "id,total,address,note\n1,5,a,\n2,1,234.5,b,\n3,5,a,\n", want: "2 1|5|a; 3 bad; 4 3|5|a"},
		{name: "quotes", file: "1,\"tea, \"\"green\"\"\",5\n2,3\" nail,6\n3,\"big\" box,1", want: `1 1:tea, "green":5; 2 2:3" nail:6; 3 3:"big" box:1`},
		{name: "cell over two lines", file: "0,a,1\n1,\"b\nc\",5\n2,d,6\n", want: "1 0:a:1; 2 1:b\nc:5; 4 2:d:6"},
		{name: "stray quote", file: "1,\"a,5\n2,b,6\n3,\"c\",7\n", want: "1 bad; 2 2:b:6; 3 3:c:7"},
		{name: "concatenated", file: "order,goods,cost\n1,a,5\n,,\n\ufefforder,goods,cost\n2,b,6", want: "2 1:a:5; 3 skip; 4 skip; 5 2:b:6"},
		{name: "titles", file: "sep=;\nOrder report, March\n\nid;total;address;\n1;5;a;\n", want: "1 skip; 2 skip; 5 1|5|a", said: "above the header"},
		{name: "a record above the header", file: "9,5,a\nid,total,address\n1,5,a\n", want: "1 bad; 3 1|5|a"},
		{name: "sums", file: "id,total,address\n1,5,a\nSubtotal,5,a\nTOTAL-2,1,a\n合计：,6,\n,6,\n", want: "2 1|5|a; 3 skip; 4 TOTAL-2|1|a; 5 skip; 6 skip", said: "3 rows"},
		{name: "sums in German", file: "id;total;city\n1;5;a\nGesamtergebnis;5;\n2;1;b\n", want: "2 1|5|a; 3 skip; 4 2|1|b"},
		{name: "sums in any language", file: "id;total;city\n1;5;a\nYhteensä;5;\n", want: "2 1|5|a; 3 skip", said: "row of sums"},
		{name: "sums with a count", file: "id,city,total\nA1,a,5\n1,Total,5\n", want: "2 A1|5|a; 3 skip"},
		{name: "a last id of letters", file: "id,total,city\nab,5,a\nxy,1,b\ncd,5,\n", want: "2 ab|5|a; 3 xy|1|b; 4 cd|5|(none)"},
		{name: "psql", file: " id | total | city\n----+-------+-----\n  1 |  5.00 | a\n(1 row)\n", want: "2 skip; 3 1|5|a; 4 skip"},
		{name: "mysql", file: "+--+--+\n| id | total | city |\n+--+--+\n| 1 | 5 | a |\n| NULL | 5 | a |\n| 2 | 5 | NULL |\n+--+--+\n", want: "1 skip; 3 skip; 4 1|5|a; 5 bad; 6 2|5|(none); 7 skip"},
		{name: "one garbled row", file: "1,茶,5\n2,\xc9\xcf,6\n", want: "1 1:茶:5; 2 bad", said: "--encoding"},
		{name: "GBK", file: gbk, want: "2 1|5|上海", flags: mapping.Options{Encoding: "gbk"}},
		{name: "UTF-16", file: utf16, want: "2 1|5|上海"},
		{name: "gzip", file: packed.String(), want: "1 1:tea:5"},
		{name: "JSON Lines", file: `{"orderId":1,"total":5,"address":"a","x":{"goodsId":1}}` + "\n" + `{"orderId":1,"goodsId":"g","cost":"2"}` + "\nnonsense", want: "1 s1|5|a; 2 s1:g:2; 3 bad", flags: mapping.Options{IDPrefix: "s"}},
	})
}

func TestColumns(t *testing.T) {
	check(t, []example{
		{name: "an id beats a name", file: "Product Name,SKU,Order,Amount\ntea,t1,1,5\ncup,,1,6\n", want: "2 1:t1:5; 3 1:cup:6"},
		{name: "a blank column loses", file: "Order,Total,Address,State\n1,5,,NY\n", want: "2 1|5|NY", said: `"Address" is empty`},
		{name: "Name beside Lineitem", file: "Id,Name,Lineitem name,Lineitem price,Lineitem quantity\n99,#1,tea,2.5,3\n", want: "2 #1:tea:7.5"},
		{name: "Name alone", file: "Id,Name,Total (USD),City\n99,Ann,5,Leeds\n", want: "2 99|5|Leeds"},
		{name: "Amount with no goods", file: "id,amount,address\n1,5,a\n", want: "2 1|5|a"},
		{name: "a price beside ones", file: "id,item,price,qty\n1,tea,5,1\n", want: "2 1:tea:5"},
		{name: "a line total beats a price", file: "id,item,item cost,qty,line total\n1,tea,5,10,45\n", want: "2 1:tea:45"},
		{name: "a price as the unit's", file: "id,item,price,qty\n1,tea,5,10\n", want: "2 1:tea:50", flags: columns("unit-price=PRICE")},
		{name: "a cost that follows from the price", file: "id,item,unit price,qty,cost\n1,tea,5,10,50\n", want: "2 1:tea:50"},
		{name: "an amount that does not", file: "id,item,unit price,qty,amount\n1,tea,5,10,35\n", want: "2 1:tea:35"},
		{name: "the price after all", file: "id,item,unit price,qty,cost\n1,tea,5,10,2\n", want: "2 1:tea:50", flags: columns("unit-price=unit price")},
		{name: "a count after all", file: "id,item,price,amount\n1,tea,5,10\n", want: "2 1:tea:50", flags: columns("unit-price=price", "quantity=amount")},
		{name: "a better name loses", file: "id,total,shipping city,billing city\n1,5,a,b\n2,5,,b\n3,5,,b\n", want: "2 1|5|b; 3 2|5|b; 4 3|5|b", said: "--column 'address=shipping city'"},
		{name: "goods with no cost", file: "id,item,total,city\n1,tea,5,a\n", want: "2 1|5|a", said: "no max costs"},
		{name: "a total with no address", file: "id,item,cost,total,Ort\n1,tea,5,5,a\n", want: "2 1:tea:5", said: "no address totals"},
		{name: "spaced and lettered currencies", file: "1,a,US $15.00\n\f\f2,a,RM5\n", want: "1 1:a:15; 1 2:a:5"},
		{name: "unknown headers by name", file: "Nr,Ort,Betrag\n1,Ulm,5\n", want: "2 1|5|Ulm", flags: columns("order-id=Nr", "address=Ort", "total=Betrag")},
		{name: "unknown headers by number", file: "Nr,Ort,Betrag\n1,Ulm,5\n", want: "2 1|5|Ulm", flags: columns("order-id=1", "address=2", "total=3")},
		{name: "no header, by number", file: "x,1,Ulm,5\n", want: "1 1|5|Ulm", flags: columns("order-id=2", "address=3", "total=4")},
		{name: "a field switched off", file: "id,item,cost,city\n1,tea,5,a\n", want: "2 1:tea:5", flags: columns("address=none")},
		{name: "blank addresses", file: "id,total,address\n1,5,\n", want: "2 1|5|(none)", said: "1 of 1 orders have a blank address"},
		{name: "ids", file: "id,total,address\n=\"0012\",5,a\n2.14073E+16,5,a\n'007,1,a\n", want: "2 0012|5|a; 3 bad; 4 007|1|a", said: "lost digits"},
		{name: "a typing error among points", file: "1;a;1.5\n2;a;2.5\n3;a;3,5\n", want: "1 1:a:1.5; 2 2:a:2.5; 3 bad", said: "decimal mark"},
		{name: "evidence far down", file: "1;a;1.234\n" + strings.Repeat("\n", 5000) + "2;a;0,5\n", want: "1 1:a:1234; 5002 2:a:0.5"},
		{name: "--decimal", file: "1;a;1.234\n", want: "1 1:a:1.234", flags: mapping.Options{Decimal: "point"}},
		{name: "day first", file: "id,total,address,date\n1,5,a,1/2/2020\n2,5,a,21/2/2020\n", want: "2 1|5|a@2020-02-01T00:00; 3 2|5|a@2020-02-21T00:00"},
		{name: "day unknown", file: "id,total,address,date\n1,5,a,1/2/2020\n", want: "2 1|5|a", said: "--date-order"},
		{name: "day and zone given", file: "id,total,address,updated\n1,5,a,1/2/2020 8:00\n", want: "2 1|5|a@2020-01-02T00:00", flags: mapping.Options{DateOrder: "mdy", Timezone: "Asia/Shanghai"}},
	})
}

func TestOrdersOfSeveralRows(t *testing.T) {
	const lines, firstRow = "order,item,amount,address\n", "order,item,cost,total,address,status\n"
	check(t, []example{
		{name: "lines apart", file: lines + "1,a,5,x\n2,a,1,y\n1,b,-2,\n", want: "2 1|3|x 1:a:5; 3 2|1|y 2:a:1; 4 1:b:-2"},
		{name: "one bad line", file: lines + "1,a,5,x\n2,a,1,y\n1,b,,x\n", want: "2 bad; 3 2|1|y 2:a:1; 4 bad", said: "its line 4 is bad"},
		{name: "one slipped line", file: lines + "1,a,5,x\n2,a,1,y\n1,b,c,2,x\n", want: "2 bad; 3 2|1|y 2:a:1; 4 bad"},
		{name: "two addresses", file: lines + "1,a,5,x\n1,b,5,y\n", want: "2 1|10|y 1:a:5; 3 1:b:5", said: "different addresses"},
		{name: "an id in two files", file: lines + "1,a,5,x\n\f\f" + lines + "1,a,5,x\n", want: "2 1|5|x 1:a:5; 2 1|5|x 1:a:5", said: "also at f0:2"},
		{name: "paid once, refund by line", file: "order,item,amount,address,paid,refund\n1,a,5,x,9,1\n1,b,4,x,9,2\n", want: "2 1|9|x|9|3 1:a:5; 3 1:b:4"},
		{name: "total on the first row", file: firstRow + "1,a,5,12,x,\n1,b,6,,,\n2,c,1,,,\n", want: "2 1|12|x 1:a:5; 3 1:b:6; 4 bad", said: "total is blank"},
		{name: "total on every row", file: firstRow + "1,a,5,12,x,\n1,b,6,12,x,\n", want: "2 1|12|x 1:a:5; 3 1:b:6", flags: mapping.Options{Repeats: "keep"}},
		{name: "total on a row of its own", file: firstRow + "1,,,12,x,\n1,b,6,,,\n", want: "2 1|12|x; 3 1:b:6"},
		{name: "its own row with the lines' sum", file: firstRow + "1,,11,12,x,\n1,b,11,,,\n", want: "2 1|12|x; 3 1:b:11", said: "not as an item"},
		{name: "equal totals and no costs", file: "order,item,total,address\n1,a,5,x\n1,b,5,x\n", want: "2 1|5|x; 3", said: "add --column cost=total"},
		{name: "equal refunds", file: "order,item,amount,address,refund\n1,a,5,x,5\n1,b,5,x,5\n", want: "2 1|10|x|0|5 1:a:5; 3 1:b:5", said: "could be each line's"},
		{name: "merged ids", file: lines + "1,a,5,x\n,b,6,\n2,a,1,y\n", want: "2 1|5|x 1:a:5; 3 bad; 4 2|1|y 2:a:1", said: "--fill-down"},
		{name: "--fill-down", file: lines + "1,a,5,x\n,b,6,\n2,a,1,y\n,c,2,\n,Total,14,\n", want: "2 1|11|x 1:a:5; 3 1:b:6; 4 2|3|y 2:a:1; 5 2:c:2; 6 skip", flags: mapping.Options{FillDown: true}},
		{name: "total of each line", file: "order,item,total,address\n1,a,5,x\n1,b,6,x\n", want: "2 1|11|x 1:a:5; 3 1:b:6", flags: columns("cost=total")},
		{name: "status on the first row", file: firstRow + "1,a,5,12,x,Void\n1,b,6,,,\n2,c,1,1,y,ok\n", want: "2 skip; 3 skip; 4 2|1|y 2:c:1", flags: mapping.Options{Skip: []string{"Status=void"}}},
		{name: "--skip of nothing", file: "id,total,address\n1,5,a\n", want: "2 1|5|a", said: "matches no row", flags: mapping.Options{Skip: []string{"address=b"}}},
		{name: "the same row twice", file: "id,total,address\n1,5,a\n1,5.0,a\n", want: "2 1|5|a; 3 1|5|a"},
		{name: "a repeat in another file", file: "id,total,address\n1,5,a\n\f\fid,total,address\n1,6,a\n", want: "2 1|5|a; 2 1|6|a", said: `f1:2: warning: order id "1" is repeated`},
		{name: "--repeats keep", file: "id,total,address\n1,5,a\n1,5,a\n1,6,b\n", want: "2 1|5|a; 3 1#2|5|a; 4 1#3|6|b", flags: mapping.Options{Repeats: "keep"}},
	})
}

func TestFileThatWouldNeedAGuessIsRefused(t *testing.T) {
	for file, want := range map[string]string{
		"Dear diary,\nnothing happened.\n":                           "--column order-id=",
		"a;b;c;d\n1;2;3;4\n":                                         "--column total=HEADER",
		"foo,bar,baz\n1,tea,5\n":                                     "--column order-id=",
		"1,5,5,\xc9\xcf\xba\xa3,,,0\n":                               "--encoding",
		"id,total,address\n1,5,Leeds\n2,5,K\xf6ln\n":                 "line 3 has bytes",
		"order_id,goods_id,quantity\n1,tea,5\n":                      "--column cost=HEADER",
		"order,item,unit price\n1,tea,5\n":                           "--column 'cost=unit price'",
		"id,total,city,state\n1,5,a,b\n":                             `both "city" and "state"`,
		"id,total,address,total\n1,5,a,6\n":                          "--column total=HEADER",
		"id,item,价格,数量\n1,tea,5,10\n":                                "--column unit-price=价格",
		"id,item,item cost,qty\n1,tea,5,10\n":                        "--column 'unit-price=item cost'",
		"id,item,price,Qty Shipped\n1,tea,5,10\n":                    "--column unit-price=price --column 'quantity=Qty Shipped'",
		"id,city,price,Qty Shipped\n1,a,5,10\n":                      "--column 'quantity=Qty Shipped'",
		"id,item,价格,商品数量(件)\n1,tea,5,10\n":                           "--column unit-price=价格",
		"id,item,unit price,qty,cost\n1,tea,5,10,2\n":                "--column 'unit-price=unit price'",
		"id,item,price,amount\n1,tea,5,10\n":                         "--column quantity=amount",
		"id,sku,asin,cost,city,state\n1,a,b,5,c,d\n":                 "--column address=HEADER",
		"id,Total (EUR),city\n1,$5,a\n":                              "only one currency",
		"id,total,city,refund\n1,5,a,no\n":                           "--column refund=none",
		"order,goods,cost\n1,a,5\ngoods,order,cost\nb,2,6\n":         "line 3 is another header",
		"order,item,total,address\n1,a,5,x\n1,b,6,x\n":               "--column cost=total",
		"order,item,cost,total,address\n1,a,5,5,x\n1,b,5,5,x\n":      "--column cost=total",
		"1;a;1,234\n2;b;5\n":                                         "--decimal",
		"1;a;1,5\n2;b;1.5\n":                                         "--decimal",
		"id,total,address,updated at\n1,5,a,2020-02-21 10:00\n":      "--timezone",
		"id,total,address,updated at\n1,5,a,1/2/2020 10:00 +01:00\n": "--date-order",
		"id,total,address\n1,x,a\n2,y,b\n":                           "2 of its 2 rows",
		"[\n {\"orderId\":1}]":                                       "--column total=HEADER",
		"\xd0\xcf\x11\xe0 and so on":                                 "save it as xlsx",
		"1 a 5\n2 b " + strings.Repeat("6", rows.MaxRowBytes):        "line 2 is longer",
	} {
		_, _, err := describe(mapping.Options{}, file)
		said := fmt.Sprint(err)
		if q, ok := errors.AsType[*mapping.Question](err); ok {
			said += strings.Join(q.Advice(), "\n")
		}
		if !strings.Contains(said, want) {
			t.Errorf("%.80q: got %s, want %q", file, said, want)
		}
	}
	if _, _, err := describe(columns("address=Stat"), "id,total,state\n1,5,a\n"); err == nil || !strings.Contains(err.Error(), "names no column") {
		t.Errorf("a mistyped header: %v", err)
	}
}

func FuzzAFileIsReadOrRefused(f *testing.F) {
	f.Add("sep=;\norder;item;amount;address;date\n1;\"a\nb\";(1.234,5 €);x;1/2/20 3:04 PM\n1;b;2;;\nTotal;;3;;")
	f.Add("1 a 5 2 b 6\n")
	f.Add(ordersHeader + "\n1,5,5,a,2020年2月21日,,0\n")
	f.Fuzz(func(t *testing.T, file string) {
		first, _, err := describe(mapping.Options{}, file)
		if second, _, again := describe(mapping.Options{}, file); first != second || (err == nil) != (again == nil) {
			t.Errorf("read as %q and then as %q", first, second)
		}
	})
}
