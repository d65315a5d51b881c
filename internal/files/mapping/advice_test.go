package mapping

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
)

var (
	offeredFlag = regexp.MustCompile(`--([a-z-]+)(?: '([^']*)'| ([^\s,]*=[^\s,]+|point|comma|[dmy]{3}|UTC|rate|percent|amount))?`)
	offeredSet  = regexp.MustCompile(`(?:\n    |: add |, or )((?:` + offeredFlag.String() + ` ?)+)`)
)

// follow reads a file again with each set of flags that its refusal or its warnings offer.
func follow(t *testing.T, options Options, file string) (outcomes []string, message string) {
	t.Helper()
	_, message, err := describe(options, file)
	if err != nil {
		message = err.Error()
	}
	for _, set := range offeredSet.FindAllStringSubmatch(message, -1) {
		var flags []flag
		for _, f := range offeredFlag.FindAllStringSubmatch(set[1], -1) {
			flags = append(flags, flag{f[1], f[2] + f[3]})
		}
		got, _, err := describe(options.with(flags), file)
		if err != nil {
			t.Errorf("%s was offered, and then: %v", set[1], err)
		}
		if !slices.Contains(outcomes, got) {
			outcomes = append(outcomes, got)
		}
	}
	return outcomes, message
}

func TestEveryOfferedFlagGivesItsResult(t *testing.T) {
	french, _ := charmap.Windows1252.NewEncoder().String("N° commande;Date de commande;Client;Ville;Montant;TVA\n" +
		"C1;01/02/2024;Zoé;Orléans;1,250;0,25\nC2;03/02/2024;Léo;Nîmes;3,500;0,7\n")
	for _, c := range []struct {
		name, file string
		flags      Options
		want       []string
	}{
		{name: "columns, decimal mark and date order", file: french, flags: Options{Encoding: "windows-1252"}, want: []string{
			"2 C1|1250|Orléans@2024-02-01T00:00; 3 C2|3500|Nîmes@2024-02-03T00:00", "2 C1|1.25|Orléans@2024-02-01T00:00; 3 C2|3.5|Nîmes@2024-02-03T00:00"}},
		{name: "unknown headers and a repeated total", want: []string{"2 1|17|Ulm 1:Tee:10; 3 1:Tasse:7; 4 2|15|Bonn 2:Tee:15"},
			file: "Bestellnr;Ort;Artikel;Menge;Einzelpreis;Versand;Gesamtbetrag\n1;Ulm;Tee;2;5,00;0;17,00\n1;Ulm;Tasse;1;7,00;0;17,00\n2;Bonn;Tee;3;5,00;0;15,00\n"},
		{name: "a price", file: "id,item,price,qty\n1,tea,5,2\n", want: []string{"2 1:tea:10", "2 1:tea:5"}},
		{name: "an amount that ignores the quantity", file: "id,item,amount,qty\n1,tea,5,2\n2,tea,5,3\n", want: []string{"2 1:tea:10; 3 2:tea:15", "2 1:tea:5; 3 2:tea:5"}},
		{name: "an amount that nothing proves", file: "id,item,amount,qty\n1,tea,5,2\n", want: []string{"2 1:tea:10", "2 1:tea:5"}},
		{name: "an address", file: "id,item,cost,Buyer's town\n1,tea,5,Ulm\n", want: []string{"2 1|5|Ulm 1:tea:5"}},
		{name: "payable, and not the discounts", want: []string{"2 1|11|a 1:tea:4; 3 1:cup:7"},
			file: "id,item,unit price,qty,Total discounts,Total owed,city\n1,tea,5,1,1,4,a\n1,cup,6,1,0,7,a\n"},
		{name: "a total where goods are blank", file: "id,Gross,Fee,item,city\n1,10,1,tea,a\n2,10,1,,a\n", want: []string{"2 1|10|a; 3 2|10|a"}},
		{name: "a rate", file: "id,item,unit price,qty,discount,city\n1,tea,10,2,0.25,a\n", want: []string{"2 1|15|a 1:tea:15"}},
		{name: "a percentage or an amount", file: "id,item,unit price,qty,discount,city\n1,tea,10,2,10,a\n", want: []string{"2 1|18|a 1:tea:18", "2 1|10|a 1:tea:10"}},
		{name: "a ledger", file: "Type,id,amount,city\nSale,1,5,a\nPayout,--,-5,--\nFee,2,-1,--\nSale,3,6,b\n", want: []string{"2 1|5|a; 3 skip; 4 skip; 5 3|6|b"}},
		{name: "merged ids", file: "id,item,cost,city,state\n1,tea,5,a,b\n,cup,6,,\n2,pot,1,c,d\n", want: []string{"2 1|11|a 1:tea:5; 3 1:cup:6; 4 2|1|c 2:pot:1"}},
		{name: "lost ids", file: "id,item,cost\n1,tea,5\n" + strings.Repeat(",cup,6\n", 20)},
		{name: "a zone", file: "id,total,city,updated\n1,5,a,2020-02-21 10:00\n", want: []string{"2 1|5|a@2020-02-21T10:00", "2 1|5|a"}},
		{name: "totals that differ", file: "id,item,total,city\n1,tea,5,a\n1,cup,6,a\n", want: []string{"2 1|11|a 1:tea:5; 3 1:cup:6", "2 1|5|a; 3 1|6|a"}},
	} {
		if got, message := follow(t, c.flags, c.file); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q, from\n%s", c.name, got, c.want, message)
		}
	}
}

func TestFlagsAreQuotedForAShell(t *testing.T) {
	if got, want := spell([]flag{{"only", "Type=Ann's $HOME"}, {name: "fill-down"}}), `--only 'Type=Ann'\''s $HOME' --fill-down`; got != want {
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
		{name: "--only", file: statuses, want: "2 1:a:5; 3 1:b:6; 4 skip; 5 skip; 6 skip; 7 4:f:2", flags: Options{Only: []string{"status=paid", "Status=sent"}}},
		{name: "--only of nothing", file: "id,total,city\n1,5,a\n", want: "2 skip", said: "leaves none", flags: Options{Only: []string{"city=b"}}},
		{name: "dashes", file: "id,total,city\n1,5,--\n--,5,a\n2,5,a\n", want: "2 1|5|(none); 3 bad; 4 2|5|a"},
		{name: "footers", file: "id,total,city\n1,5,a\n,5,\n1,record(s) downloaded,\nSeller: Ann\n", want: "2 1|5|a; 3 skip; 4 skip; 5 skip", said: "a footer"},
		{name: "a last row cut short", file: "id,city,total\n1,a,5\n2,New York\n", want: "2 1|5|a; 3 bad"},
		{name: "words between records", file: "id,city,total\n1,a,5\nsee the next page\n2,a,5\n", want: "2 1|5|a; 3 bad; 4 2|5|a"},
	})
	for n, warns := range map[int]bool{3: false, 40: true} {
		_, said, err := describe(Options{FillDown: true}, "id,item,cost\n1,a,5\n2,a,5\n"+strings.Repeat(",b,6\n", n))
		if err != nil || strings.Contains(said, fmt.Sprintf("%d rows of %d are filled down", n, n+2)) != warns {
			t.Errorf("%d rows filled down: got %q and %v", n, said, err)
		}
	}
}
