package inspect_test

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/ops/inspect"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/source/plain"
	"github.com/ordertally/ordertally/internal/testkit/checkout"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// typed reads lines of KEY|VALUE.
func typed(text string) (s inspect.Sample) {
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "|")
		s.Messages = append(s.Messages, inspect.Message{Message: source.Message{Key: []byte(key), Value: []byte(value)}})
	}
	return s
}

// recorded reads a reference file of messages. With schemasOff, it takes Kafka Connect's wrappers off them.
func recorded(t *testing.T, path string, schemasOff bool) (s inspect.Sample) {
	content, err := os.ReadFile(path)
	must(t, err)
	var text io.Reader = bytes.NewReader(content)
	if strings.HasSuffix(path, ".gz") {
		text, err = gzip.NewReader(text)
		must(t, err)
	}
	for lines := json.NewDecoder(text); lines.More(); {
		var fields map[string]any
		must(t, lines.Decode(&fields))
		part := func(name string) (data []byte) {
			if text, ok := fields[name].(string); ok {
				data = []byte(text)
			} else if digits, ok := fields[name+"_hex"].(string); ok {
				data, err = hex.DecodeString(digits)
				must(t, err)
			}
			var wrapper struct{ Payload json.RawMessage }
			if schemasOff && json.Unmarshal(data, &wrapper) == nil && wrapper.Payload != nil {
				data = wrapper.Payload
			}
			if string(data) == "null" {
				return nil
			}
			return data
		}
		s.Messages = append(s.Messages, inspect.Message{Message: source.Message{Key: part("key"), Value: part("value")}})
	}
	return s
}

// registryOf serves each schema from the file in dir that is named by its id.
func registryOf(t *testing.T, dir string) *plain.Registry {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /schemas/ids/{id}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, filepath.Join(dir, r.PathValue("id")+".json"))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	registry, err := plain.NewRegistry(plain.RegistryOptions{URL: server.URL})
	must(t, err)
	return registry
}

func draftOf(t *testing.T, s inspect.Sample, registry *plain.Registry) string {
	t.Helper()
	shape, err := inspect.ShapeOf(t.Context(), s, registry)
	must(t, err)
	return inspect.Draft(shape)
}

func try(t *testing.T, s inspect.Sample, registry *plain.Registry, file string) *inspect.Trial {
	t.Helper()
	spec, err := source.Parse("s.yaml", []byte(file))
	if err != nil {
		t.Fatalf("%v, in:\n%s", err, file)
	}
	trial, err := inspect.Try(t.Context(), s, source.Rules{Spec: spec, Registry: registry}, map[bool]int{true: source.ItemsInput}[spec.Orders == nil])
	must(t, err)
	return trial
}

// expect checks that a text has each part, and none of those that start with "!".
func expect(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if wanted, absent := strings.CutPrefix(part, "!"); strings.Contains(text, wanted) == absent {
			t.Errorf("want %q of:\n%s", part, text)
		}
	}
}

var (
	// Any path will do for a table that holds no orders, and so has no total or address.
	answers = strings.NewReplacer("scale: ???", "scale: 8", "timezone: ???", "timezone: Europe/Berlin", "???", "id")
	// suggestion finds the mark before a setting that is written as a comment.
	suggestion = regexp.MustCompile(`(?m)^  # (\w+:$|  )`)
)

func TestEveryFilledDraftReadsItsTopic(t *testing.T) {
	for folder, pattern := range map[string]string{"upstream": "*/*.jsonl", "lifecycle": "*/topics/*", "shops": "*/topics/*"} {
		root := checkout.Data(t, folder)
		files, _ := filepath.Glob(filepath.Join(root, pattern))
		if files == nil {
			t.Fatal(folder, "has no topics")
		}
		for _, file := range files {
			if strings.Contains(file, "pg-truncate") {
				continue // it has no row to draft from
			}
			t.Run(strings.TrimPrefix(file, root+"/"), func(t *testing.T) {
				registry := registryOf(t, filepath.Join(filepath.Dir(file), "schemas"))
				for _, schemasOff := range []bool{false, true} {
					sample := recorded(t, file, schemasOff)
					draft := draftOf(t, sample, registry)
					for _, text := range []string{draft, suggestion.ReplaceAllString(draft, "  $1")} {
						if trial := try(t, sample, registry, answers.Replace(text)); trial.Faults != nil || trial.Rejected > 0 || trial.Read == 0 {
							t.Errorf("%d read, faults %q, dead letters %v, with:\n%s", trial.Read, trial.Faults, trial.Causes, text)
						}
					}
				}
			})
		}
	}
}

func TestWooCommerceWithSchemasOffHasTheSameAmountsOnceItsScaleIsGiven(t *testing.T) {
	file := checkout.Data(t, "shops/woocommerce/topics/shop.wp_wc_orders.jsonl.gz")
	with, without := recorded(t, file, false), recorded(t, file, true)
	draft := draftOf(t, without, nil)
	expect(t, draft, "scale: ???", "# where:", "!only:", "!timezone")
	want, got := try(t, with, nil, answers.Replace(draftOf(t, with, nil))), try(t, without, nil, answers.Replace(draft))
	if len(got.Records) == 0 || !slices.Equal(got.Records, want.Records) {
		t.Errorf("got %q, want %q", got.Records, want.Records)
	}
}

func TestDraftsOfRecordedTables(t *testing.T) {
	for file, parts := range map[string][]string{
		"lifecycle/composite-key/topics/shop.orders": {"order-id: {parts: [store_id, id]}", "!???"},
		"shops/spree/topics/shop.spree_line_items":   {"items:", "goods-id: variant_id", "unit-price: price"},
		"shops/spree/topics/shop.spree_orders": {
			"address: ???", "timezone: ???", "A NULL in channel", "replace.null.with.default=false", "!A NULL in total",
		},
	} {
		expect(t, draftOf(t, recorded(t, checkout.Data(t, file+".jsonl.gz"), false), nil), parts...)
	}
}

func TestADraftLeavesBlankWhatItCannotKnow(t *testing.T) {
	for columns, parts := range map[string][]string{
		`"total":"12.50"`:                    {"!???"},
		`"total":"F20="`:                     {"base64: true", "scale: ???"},
		`"total":"1250"`:                     {"base64: ???", "scale: ???"},
		`"total":1250`:                       {"scale: ???", "!base64"},
		`"total":"a lot"`:                    {"total: ???"},
		`"total [EUR]":1.5`:                  {"total: ???"},
		`"sku":"A","price":1.5,"qty":"JxA="`: {"path: qty", "scale: ???"},
		`"sku":"A","price":1.5,"qty":2`:      {"!scale", "order-id: ???"},

		`"created_at":1772352900123456`:        {"unit: us", "timezone: ???"},
		`"created_at":"2026-03-01 08:15:00"`:   {"timezone: ???"},
		`"created_at":"2026-03-01T08:15:00Z"`:  {"created-at: created_at"},
		`"created_at":"2026-03-01"`:            {"created-at: created_at"},
		`"created_at":20513`:                   {"{path: created_at, unit: days}"},
		`"date_created_gmt":1772352900123`:     {"{path: date_created_gmt, unit: ms}"},
		`"updated_at":"soon after it was due"`: {"!updated-at:", "cannot be read as updated-at"},
	} {
		expect(t, draftOf(t, typed(`{"id":1}|{"op":"c","after":{"id":1,"city":"Oslo",`+columns+`}}`), nil), parts...)
	}
}

func TestADefaultIsNamedUnlessNullsArrive(t *testing.T) {
	const message = `1|{"schema":{"type":"struct","fields":[{"field":"city","type":"string","optional":true,"default":"Oslo"}]},` +
		`"payload":{"id":1,"total":1.5,"city":%s}}` + "\n"
	const file = "orders:\n  fields: {order-id: id, total: total, address: city}"
	replaced := fmt.Sprintf(message, `"Oslo"`)
	expect(t, fmt.Sprint(try(t, typed(replaced), nil, file).Doubts), "s.yaml:2: A NULL in city", "replace.null.with.default=false")
	expect(t, fmt.Sprint(try(t, typed(replaced+fmt.Sprintf(message, "null")), nil, file).Doubts), "!NULL")

	dir := t.TempDir()
	schema, err := json.Marshal(map[string]string{"schema": `{"type":"record","name":"Envelope","connect.name":"Envelope","fields":[
		{"name":"before","default":null,"type":["null",{"type":"record","name":"Value","fields":[
			{"name":"city","type":["string","null"],"default":"Oslo"},{"name":"note","type":["null","string"],"default":null}]}]},
		{"name":"after","default":null,"type":["null","Value"]},{"name":"op","type":"string"}]}`})
	must(t, err)
	must(t, os.WriteFile(dir+"/1.json", schema, 0o600))
	avro := typed("1|\x00\x00\x00\x00\x01" + "\x00" + "\x02\x00\x08Oslo\x02\x02x" + "\x02c")
	expect(t, draftOf(t, avro, registryOf(t, dir)), "A NULL in city", "ignore.default.for.nullables=true", "!NULL in note")
}

func TestATrialNamesValuesThatNeverMatched(t *testing.T) {
	sample := typed(`1|{"id":1,"total":5,"city":"Oslo","status":"paid","test":0,"lines":[{"sku":"A","cost":5,"kind":"goods"}]}
		2|{"id":2,"total":5,"city":"Oslo","status":"canceled","test":1}`)
	for setting, want := range map[string]string{
		"skip: {status: [PAID, canceled], test: true}": "[] []",
		"where: {status: [paid, shipped]}":             "[s.yaml:3: under where, status never matched shipped in the sample, which has canceled, paid] []",
		"skip: {[state, status]: void}":                "[s.yaml:3: under skip, state or status never matched void in the sample, which has canceled, paid] []",
		"where: {city: Graz}":                          "[] [s.yaml:3: under where, city never matched Graz in the sample, which has Oslo; so none of it counts]",

		"lines: {path: lines, fields: {goods-id: sku, cost: cost}, skip: {kind: fee}}": "[s.yaml:3: under skip, kind never matched fee in the sample, which has goods] []",
	} {
		trial := try(t, sample, nil, "orders:\n  fields: {order-id: id, total: total, address: city}\n  "+setting)
		if got := fmt.Sprint(trial.Unmatched, trial.Doubts); got != want {
			t.Errorf("%s: got %s, want %s", setting, got, want)
		}
	}
}
