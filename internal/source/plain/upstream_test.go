package plain

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/checkout"
)

func read(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// captured returns what Confluent's serializers wrote: the registry's answers by path, and each key and value.
func captured(t testing.TB, folder string) (answers map[string]string, keys, values [][]byte) {
	t.Helper()
	folder, answers = checkout.Data(t, "upstream/"+folder), map[string]string{}
	files, _ := filepath.Glob(folder + "/schemas/*.json")
	for _, file := range files {
		answers["/schemas/ids/"+strings.TrimSuffix(filepath.Base(file), ".json")] = read(t, file)
	}
	for line := range strings.Lines(read(t, folder+"/orders.jsonl")) {
		var record map[string]string
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatal(err)
		}
		keys, values = append(keys, unhex(t, record["key_hex"])), append(values, unhex(t, record["value_hex"]))
	}
	return answers, keys, values
}

// unmarked returns decoded JSON without the marks of what was assumed.
func unmarked(text []byte) string { return strings.ReplaceAll(string(text), string(assumed), "") }

func unhex(t testing.TB, text string) []byte {
	t.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestReadsWhatConfluentsSerializersWrote(t *testing.T) {
	protobuf := map[int]string{
		5:  `{"id":5006,"total":{"currency":"EUR","minor_units":-3525},"ship_city":"Lisbon","status":"REFUND","created_at":"2026-05-01T14:30:00.123Z","lines":[{"sku":"BOOK-4","unit_price_minor":-2525,"quantity":1},{"sku":"SOCK-8","unit_price_minor":-1000,"quantity":1}],"note":null}`,
		11: `{"id":5008,"total":{"currency":"EUR","minor_units":0},"ship_city":"Oslo","status":"NEW","created_at":"2026-05-01T16:30:00.123Z","lines":[{"sku":"GIFT-0","unit_price_minor":0,"quantity":1}],"note":null}`,
	}
	for _, c := range []struct {
		folder, schema string
		encoding       Encoding
		want           map[int]string
	}{
		{"confluent-avro", "", Avro, map[int]string{
			5: `{"id":5006,"total":-35.25,"ship_city":"Lisbon","status":"REFUND","created_at":"2026-05-01T14:30:00.123Z","note":null,"lines":[{"sku":"BOOK-4","unit_price":-25.25,"quantity":1},{"sku":"SOCK-8","unit_price":-10.00,"quantity":1}]}`,
			8: `{"id":5002,"currency":"EUR","updated_at":"2026-05-03T09:30:00.123008Z","discount":1.50,"total":50.00,"ship_city":"Oslo","status":"PAID","created_at":"2026-05-01T10:30:00.123Z","note":null,"lines":[{"sku":"BULB-9","unit_price":12.50,"quantity":4}]}`,
		}},
		{"confluent-protobuf", "", Protobuf, protobuf},
		{"confluent-protobuf", "schema-as-text.json", Protobuf, protobuf},
	} {
		t.Run(c.folder+c.schema, func(t *testing.T) {
			answers, keys, values := captured(t, c.folder)
			if c.schema != "" {
				answers["/schemas/ids/4"] = read(t, checkout.Data(t, "upstream/"+c.folder+"/"+c.schema))
			}
			d := decoderOf(t, serve(answers))
			for i, value := range values {
				key, _, err := d.Decode(t.Context(), keys[i])
				var id int
				if _, scanErr := fmt.Sscanf(string(key), `{"id":%d}`, &id); err != nil || scanErr != nil {
					t.Fatalf("key %d: %s, %v", i, key, err)
				}
				if len(value) == 0 {
					continue
				}
				got, encoding, err := d.Decode(t.Context(), value)
				if err != nil || encoding != c.encoding || !json.Valid(got) || !strings.HasPrefix(string(got), fmt.Sprintf(`{"id":%d,`, id)) {
					t.Errorf("value %d: %s, %s, %v", i, got, encoding, err)
				}
				if want, ok := c.want[i]; ok && unmarked(got) != want {
					t.Errorf("value %d:\n got %s\nwant %s", i, got, want)
				}
			}
		})
	}
}

func benchmark(b *testing.B, folder string) {
	answers, _, values := captured(b, folder)
	d, ctx := decoderOf(b, serve(answers)), b.Context()
	b.ReportAllocs()
	for b.Loop() {
		if _, _, err := d.Decode(ctx, values[0]); err != nil {
			b.Fatal(err)
		}
	}
}

// Each reads an order with a time and two lines.
func BenchmarkAvro(b *testing.B)     { benchmark(b, "confluent-avro") }
func BenchmarkProtobuf(b *testing.B) { benchmark(b, "confluent-protobuf") }
