package records

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/shape"
)

// answer reads a file, and gives each question the answer whose flags are next in a list. It fails if one is not offered.
func answer(t *testing.T, options mapping.Options, file string, answers ...string) (described, said string) {
	t.Helper()
	for _, wanted := range answers {
		_, _, err := describe(options, file)
		q, asked := errors.AsType[*mapping.Question](err)
		if !asked {
			t.Errorf("%.60q: got %v, and no question for %s", file, err, wanted)
			return "", ""
		} else if len(q.Columns) == 0 {
			t.Errorf("%v shows no columns", q)
		}
		flags := offered(q, wanted)
		if flags == nil {
			t.Errorf("%.60q: %v does not offer %s", file, q, wanted)
		}
		options = options.With(flags)
	}
	described, said, err := describe(options, file)
	if err != nil {
		t.Errorf("%.60q with %q: %v", file, answers, err)
	}
	return described, said
}

func offered(q *mapping.Question, wanted string) []mapping.Flag {
	for _, a := range q.Answers {
		if a.Then != nil && offered(a.Then, wanted) != nil {
			return offered(a.Then, wanted)
		} else if strings.NewReplacer("--column ", "", "'", "").Replace(mapping.Spell(a.Flags)) == wanted {
			return a.Flags
		}
	}
	return nil
}

func TestAnswersLeadToTheResult(t *testing.T) {
	const quoted = "id,item,total,city\n1,a,1,x\n2,\"big,2,x\n3,27\",3,y\n"
	for _, c := range []struct{ name, file, answers, want string }{
		{"unknown headers", "Nr;Ort;Betrag\n1;Ulm;1,250\n", "order-id=Nr; address=Ort; total=Betrag; --decimal comma", "2 1|1.25|Ulm"},
		{"a title and a row of groups", "Vendas de 2024,,,\nVenda,,Envio,\nN.º,Valor,Endereço 1,UF\n1,5,Rua A,BA\n", "order-id=N.º; address=UF; total=Valor", "1 skip; 2 skip; 4 1|5|BA"},
		{"a legend", "Nr,Ort,Wert\nThe id of it,Where it went to,What it was worth\n1,Ulm,5\n2,Ulm,5\n", "order-id=Nr; address=Ort; total=Wert", "2 skip; 3 1|5|Ulm; 4 2|5|Ulm"},
		{"two columns of one name", "id,total,city,total\n1,5,a,6\n", "total=4", "2 1|6|a"},
		{"a price of one piece", "id,item,price,qty\n1,tea,5,2\n", "unit-price=price quantity=qty", "2 1:tea:10"},
		{"a price of the line", "id,item,price,qty\n1,tea,5,2\n", "cost=price", "2 1:tea:5"},
		{"an amount that ignores the quantity", "id,item,amount,qty\n1,tea,5,2\n2,tea,5,3\n", "unit-price=amount quantity=qty", "2 1:tea:10; 3 2:tea:15"},
		{"an amount that nothing proves", "id,item,amount,qty\n1,tea,5,2\n", "cost=amount", "2 1:tea:5"},
		{"another total", "id,item,amount,net total,city\n1,tea,5,4,a\n", "total=net total", "2 1|4|a 1:tea:5"},
		{"a rate", "id,item,unit price,qty,discount,city\n1,tea,10,2,0.25,a\n", "discount=discount", "2 1|15|a 1:tea:15"},
		{"a percentage", "id,item,unit price,qty,скидка,city\n1,tea,10,2,10,a\n", "discount=скидка; --discount-as percent", "2 1|18|a 1:tea:18"},
		{"a discount that is off already", "id,item,unit price,qty,discount,city\n1,tea,10,2,3,a\n", "discount=none", "2 1|20|a 1:tea:20"},
		{"a ledger", "Type,id,amount,city\nSale,1,5,a\nFee,2,-1,--\n", "--only Type=Sale", "2 1|5|a; 3 skip"},
		{"a seller's city", "id,total,city,Stadt (customer city)\n1,5,a,b\n2,5,a,c\n", "address=Stadt (customer city)", "2 1|5|b; 3 2|5|c"},
		{"a payment's id", "Transaction ID,Merchant order,total,city\nT1,7,5,a\nT2,8,5,a\n", "order-id=Merchant order", "2 7|5|a; 3 8|5|a"},
		{"a zone", "id,total,city,updated\n1,5,a,2020-02-21 10:00\n", "--timezone UTC", "2 1|5|a@2020-02-21T10:00"},
		{"totals that differ", "id,item,total,city\n1,tea,5,a\n1,cup,6,a\n", "cost=total", "2 1|11|a 1:tea:5; 3 1:cup:6"},
		{"a stray quote", quoted, "--rows-in-quotes rows", "2 1|1|x; 3 2|2|x; 4 3|3|y"},
		{"rows pasted into a cell", quoted, "--rows-in-quotes text", "2 1|1|x; 3 2|3|y"},
		{"JSON with rivals", `[{"id":1,"amount":5,"city":"a","state":"b"}]`, "total=amount; address=state", "1 1|5|b"},
		{"JSON with a zoneless time", `{"id":1,"total":5,"city":"a","paid":"yes","updated_at":"2020-02-21 10:00"}`, "paid=none; --timezone UTC", "1 1|5|a@2020-02-21T10:00"},
		{"JSON with a price", `{"id":1,"total":6,"city":"a","lines":[{"sku":"g","price":2,"quantity":3}]}`, "unit-price=lines[].price", "1 1|6|a"},
		{"JSON with no cost", `{"id":1,"total":6,"city":"a","created_at":1700000000,"products":[{"sku":"g"}]}`, "created-at=none; goods-id=none", "1 1|6|a"},
		{"JSON as a German writes it", `[{"id":1,"total":"1.234,50","city":"a","date":"01.02.2024 10:00"},{"id":2,"total":1.5,"city":"a"}]`, "--decimal comma; --date-order dmy", "1 1|1234.5|a@2024-02-01T10:00; 1 2|1.5|a"},
		{"JSON with unclear dates", `[{"id":1,"total":5,"city":"a","date":"01/02/2024"}]`, "--date-order mdy", "1 1|5|a@2024-01-02T00:00"},
	} {
		if got, _ := answer(t, mapping.Options{}, c.file, strings.Split(c.answers, "; ")...); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestADiscountFarDownIsAsked(t *testing.T) {
	file := "id,item,unit price,qty,discount,city\n" + strings.Repeat("1,tea,10,2,0,a\n", 2*shape.SampleRows) + "2,tea,10,2,3,a\n"
	answer(t, mapping.Options{}, file, "discount=none")
}

func TestRefundsAndRowsWithNoGoods(t *testing.T) {
	const orders, lines = "id,total,city\n", "id,item,cost,city\n"
	check(t, []example{
		{name: "a refund", file: orders + "1,20,a\n1,-5,\n1,-5,a\n", want: "2 1|10|a; 3; 4"},
		{name: "the refund first", file: orders + "1,-5,a\n1,20,a\n", want: "2; 3 1|15|a", flags: mapping.Options{Repeats: "keep"}},
		{name: "a refund alone", file: orders + "1,-5,a\n2,20,a\n", want: "2 1|-5|a; 3 2|20|a"},
		{name: "a refund of two lines", file: "id,item,cost,total,city\n1,a,5,12,x\n1,b,7,12,x\n1,a,-5,-12,x\n1,b,-7,-12,x\n", want: "2 1|0|x 1:a:5; 3 1:b:7; 4 1:a:-5; 5 1:b:-7"},
		{name: "a refund in a later file", file: orders + "1,20,a\n\f\f" + orders + "1,-5,a\n2,1,a\n", want: "2 1|20|a; 2 bad; 3 2|1|a", said: "would replace its sale"},
		{name: "no goods", file: lines + "1,,35,a\n2,tea,5,a\n2,,1,a\n", want: "2 1|35|a 1::0; 3 2|6|a 2:tea:5; 4"},
		{name: "no goods and the lines' sum", file: lines + "1,,5,a\n1,tea,5,a\n2,tea,1,a\n", want: "2 bad; 3 bad; 4 2|1|a 2:tea:1", said: "could be the sum"},
		{name: "a note over lines", file: "id,note,total,city\n1,\"Ring twice, then, wait\nat the door, or, go\",5,a\n", want: "2 1|5|a"},
	})
}

func TestFlagsAreQuotedForAShell(t *testing.T) {
	if got, want := mapping.Spell([]mapping.Flag{{Name: "only", Value: "Type=Ann's $HOME"}, {Name: "fill-down"}}), `--only 'Type=Ann'\''s $HOME' --fill-down`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNumbersDecide(t *testing.T) {
	check(t, []example{
		{name: "products add up to the total", file: "id,item,price,qty,total,city\n1,tea,5,2,17,a\n1,cup,7,1,17,a\n", want: "2 1|17|a 1:tea:10; 3 1:cup:7"},
		{name: "prices add up to the total", file: "id,item,price,qty,total,city\n1,tea,5,2,12,a\n1,cup,7,1,12,a\n", want: "2 1|12|a 1:tea:5; 3 1:cup:7"},
		{name: "the total is each line's", file: "id,item,price,qty,total,city\n1,tea,5,2,10,a\n1,cup,7,1,7,a\n", want: "2 1|17|a 1:tea:10; 3 1:cup:7"},
		{name: "an amount that grows with the quantity", file: "id,item,amount,qty\n1,tea,10,2\n2,tea,15,3\n", want: "2 1:tea:10; 3 2:tea:15"},
	})
}

func TestDiscounts(t *testing.T) {
	for cells, want := range map[string]string{"20,25%": "15", "20,0.1": "18", "20,-$3": "17", "-20,0.1": "-18", "20,--": "20", "500,120": "380"} {
		check(t, []example{{name: cells, file: "id,item,cost,off\n1,tea," + cells, want: "2 1:tea:" + want, flags: columns("discount=off")}})
	}
	check(t, []example{{name: "too large", file: "id,item,cost,off\n1,tea,5,$6\n2,tea,5,$1\n", want: "2 bad; 3 2:tea:4", said: "more than the line's cost", flags: columns("discount=off")}})
}

func TestRowsThatAreNotOrders(t *testing.T) {
	const statuses = "id,item,cost,status\n1,a,5,paid\n1,b,6,\n2,c,1,void\n2,d,1,\n3,e,1,\n4,f,2,Sent\n"
	check(t, []example{
		{name: "--only", file: statuses, want: "2 1:a:5; 3 1:b:6; 4 skip; 5 skip; 6 skip; 7 4:f:2", said: "no known address", flags: mapping.Options{Only: []string{"status=paid", "Status=sent"}}},
		{name: "--only of nothing", file: "id,total,city\n1,5,a\n", want: "2 skip", said: "leaves none", flags: mapping.Options{Only: []string{"city=b"}}},
		{name: "dashes", file: "id,total,city\n1,5,--\n--,5,a\n2,5,a\n", want: "2 1|5|(none); 3 bad; 4 2|5|a"},
		{name: "footers", file: "id,total,city\n1,5,a\n,5,\n1,record(s) downloaded,\nSeller: Ann\n", want: "2 1|5|a; 3 skip; 4 skip; 5 skip", said: "a footer"},
		{name: "a last row cut short", file: "id,city,total\n1,a,5\n2,New York\n", want: "2 1|5|a; 3 bad"},
		{name: "words between records", file: "id,city,total\n1,a,5\nsee the next page\n2,a,5\n", want: "2 1|5|a; 3 bad; 4 2|5|a"},
	})
	for n, warns := range map[int]bool{3: false, 40: true} {
		_, said, err := describe(mapping.Options{FillDown: true}, "id,item,cost\n1,a,5\n2,a,5\n"+strings.Repeat(",b,6\n", n))
		if err != nil || strings.Contains(said, fmt.Sprintf("%d rows of %d are filled down", n, n+2)) != warns {
			t.Errorf("%d rows filled down: got %q and %v", n, said, err)
		}
	}
}
