package records

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/shape"
)

const (
	wholeHeader = "order,item,cost,total,address\n"
	timedHeader = "order,item,cost,total,address,updated\n"
	tvAndCable  = wholeHeader + "1,tv,1000,1050,x\n1,cable,50,1050,x\n"
)

// itemsOf prints the items that are published: ! replaces, - forgets, and @ gives the day of the order's version.
// It also returns the rejected rows as `dead-letters --out` writes them.
func itemsOf(t *testing.T, flags mapping.Options, files ...string) (items, rejected string) {
	t.Helper()
	batch, err := Open(flags, inputsOf(files))
	if err != nil {
		t.Fatal(err)
	}
	for range 2 { // as under --strict
		items, rejected = "", ""
		if _, err := batch.Read(func(row *Row) error {
			for _, it := range row.Items {
				items += " " + it.OrderID + ":" + it.GoodsID + map[bool]string{true: "!"}[it.Replaces] + map[bool]string{true: "-"}[it.Deleted]
				if !it.OrderUpdatedAt.IsZero() {
					items += fmt.Sprint("@", it.OrderUpdatedAt.Day())
				}
			}
			if row.Err != nil {
				if !strings.Contains(rejected, row.Columns) {
					rejected += row.Columns + "\n"
				}
				rejected += row.Text + "\n"
			}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
	return strings.TrimSpace(items), rejected
}

func TestWholeOrdersReplaceTheirLines(t *testing.T) {
	const summed, cable = "order,item,cost,address\n", wholeHeader + "1,cable,50,50,x\n"
	asOf, utc := mapping.Options{AsOf: "2024-03-09"}, mapping.Options{Timezone: "UTC", Column: []string{"total=total"}}
	for _, c := range []example{
		{name: "one line", file: cable, want: "1:cable!@9", flags: asOf},
		{name: "lines apart", file: summed + "1,a,5,x\n2,a,1,y\n1,b,2,x\n", want: "1:a!@9 2:a!@9 1:b@9", flags: asOf},
		{name: "own row first", file: wholeHeader + "1,,,9,x\n1,a,5,,\n1,b,4,,\n", want: "1:a! 1:b"},
		{name: "own row last", file: timedHeader + "1,a,5,,,\n1,b,4,,,\n1,,,9,x,2024-03-02\n", want: "1:a!@2 1:b@2", flags: utc},
		{name: "lines with their own times and addresses", file: timedHeader + "1,a,5,9,x,2024-03-01\n1,b,4,9,y,2024-03-02\n", want: "1:a!@2 1:b@2", flags: utc},
		{name: "first line rejected", file: wholeHeader + "1,a,oops,9,x\n1,b,4,9,x\n1,c,1,9,x\n", want: "1:b! 1:c"},
		{name: "no lines", file: wholeHeader + "1,,,9,x\n2,a,1,1,x\n", want: "1:-@9 2:a!@9", flags: asOf},
		{name: "every line skipped", file: wholeHeader + "1,,,9,x\n1,a,1,,\n", want: "1:-", flags: mapping.Options{Skip: []string{"item=a"}}},
		{name: "versions", file: tvAndCable + "1,cable,50,60,x\n1,plug,10,,\n", want: "1:tv! 1:cable 1:cable! 1:plug", flags: utc},
		{name: "a last version with no lines", file: tvAndCable + "1,,,0,x\n", want: "1:tv! 1:cable 1:-", flags: utc},
		{
			name: "mixed versions", file: timedHeader + "1,a,1,,,\n1,b,8,9,x,2024-03-02\n1,c,7,7,x,2024-03-01\n1,d,0,9,x,2024-03-02\n1,e,0,8,x,2024-03-03\n",
			want: "1:a!@2 1:b@2 1:c@1 1:d@2 1:e@3", flags: utc,
		},
		{name: "a later file", file: tvAndCable + "\f\f" + cable, want: "1:tv!@9 1:cable@9 1:cable!@9", flags: asOf},
		{name: "a later file with no lines", file: tvAndCable + "\f\f" + wholeHeader + "1,,,0,x\n", want: "1:tv! 1:cable 1:-"},
		{name: "pages", file: tvAndCable + "\f\f" + wholeHeader + "1,plug,0,,\n1,,,1050.0,x\n\f\f" + wholeHeader + "1,,,1050,x\n", want: "1:tv! 1:cable 1:plug"},
		{name: "the same sum of other lines", file: summed + "1,a,4,x\n\f\f" + summed + "1,b,2,x\n1,c,2,x\n", want: "1:a! 1:b! 1:c"},
		{name: "items alone", file: "1 a 5\n1 b 6\n", want: "1:a 1:b", flags: asOf},
		{name: "items before and after", file: "1 a 5\n\f\f" + cable + "\f\f1 b 6\n", want: "1:cable!@9 1:a 1:b", flags: asOf},
		{name: "orders alone", file: "order,total,address\n1,5,x\n"},
		{name: "--delete", file: tvAndCable + "2,,,9,x\n", want: "1:-@9 1:-@9 2:-@9", flags: mapping.Options{Delete: true, AsOf: asOf.AsOf}},
		{name: "--id-prefix", file: cable + "2,,,9,x\n", want: "s1:cable! s2:-", flags: mapping.Options{IDPrefix: "s"}},
		{
			name: "--repeats keep", file: timedHeader + "1,a,5,5,x,2024-03-01\n1,b,4,4,x,2024-03-02\n\f\f" + cable,
			want: "1:a!@1 1:b@1 1:cable@1", flags: mapping.Options{Repeats: "keep", Timezone: "UTC"},
		},
		{
			name: "JSON Lines", want: "2:a! 3:-@2",
			file: `{"orderId":1,"total":5,"address":"x","items":[{"goodsId":"a","cost":5}]}
				{"orderId":1,"deleted":true,"items":[{"goodsId":"a","cost":5}]}
				{"orderId":2,"goodsId":"a","cost":5,"replaces":true,"shop":{"total":1}}
				{"orderId":3,"deleted":true,"orderUpdatedAt":"2024-03-02T00:00:00Z"}`,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got, _ := itemsOf(t, c.flags, strings.Split(c.file, "\f\f")...); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestRepairedLinesReplaceOnlyIfTheyAreTheWholeOrder(t *testing.T) {
	const good = "2,a,1,1,x\n3,a,1,1,x\n"
	for _, c := range []example{
		{name: "one of two", file: wholeHeader + "1,a,OOPS,9,x\n1,b,4,9,x\n", want: "1:a@9", flags: mapping.Options{AsOf: "2024-03-09"}},
		{name: "with no total", file: wholeHeader + "1,a,4,9,x\n1,b,OOPS,,\n", want: "1:b"},
		{name: "with its own time", file: timedHeader + "1,a,OOPS,9,x,2024-03-02\n1,b,4,9,x,2024-03-01\n", want: "1:a", flags: mapping.Options{Timezone: "UTC"}},
		{name: "with no header", file: "1,a,OOPS,9,x\n1,b,4,9,x\n", want: "1:a", flags: columns("order-id=1", "goods-id=2", "cost=3", "total=4", "address=5")},
		{name: "of an unknown order", file: wholeHeader + "NULL,a,5,9,x\n" + good, want: "2:a"},
		{name: "the only line", file: wholeHeader + "1,a,OOPS,9,x\n" + good, want: "1:a!"},
		{name: "the row with the total", file: wholeHeader + "1,a,OOPS,9,x\n1,b,4,,\n" + good, want: "1:a! 1:b"},
		{name: "lines that are summed", file: "order,item,cost,address\n1,a,OOPS,x\n1,b,4,x\n2,a,1,x\n", want: "1:a! 1:b"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, rejected := itemsOf(t, c.flags, c.file)
			repaired := strings.NewReplacer("OOPS", "5", "NULL", "2").Replace(rejected)
			for _, saved := range []string{repaired, "\ufeff" + strings.Replace(repaired, shape.PartialMark, shape.PartialMark+",,,,", 1)} {
				if got, again := itemsOf(t, c.flags, saved); got != c.want || again != "" {
					t.Errorf("%q gives %q and rejects %q, want %q", saved, got, again, c.want)
				}
			}
		})
	}
}
