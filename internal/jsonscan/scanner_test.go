package jsonscan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// tokens lists a value as encoding/json's decoder would. ok is false for half a surrogate pair.
func tokens(s *Scanner) (list []json.Token, ok bool) {
	ok = true
	inside := func() {
		more, fine := tokens(s)
		list, ok = append(list, more...), ok && fine
	}
	switch {
	case s.Enter('{'):
		for list = append(list, json.Delim('{')); s.MemberIs([]byte(`"a":`)); inside() {
			list = append(list, "a")
		}
		for name, more := s.Member(); more; name, more = s.Member() {
			list, ok = append(list, string(name)), ok && name != nil
			inside()
		}
		return append(list, json.Delim('}')), ok
	case s.Enter('['):
		for list = append(list, json.Delim('[')); s.Element(); {
			inside()
		}
		return append(list, json.Delim(']')), ok
	}
	v := s.Value()
	text, ok := v.Text(nil)
	switch word := string(text); {
	case v.IsString():
		return []json.Token{word}, ok
	case v.Null():
		return []json.Token{nil}, ok
	case word == "true" || word == "false":
		return []json.Token{word == "true"}, ok
	}
	return []json.Token{json.Number(text)}, ok
}

func FuzzScannerEqualsEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{"orderId":"2","total":21.5e+3,"address":"上海市浦东新区","x":[{"a":null},true,false,[],{}],"\u00e9":"\ud83d\ude00\n\/"}`,
		`{"a":12,"b":"text","c":null,"d":1.5,"e":"é","f":{"g":7},"padding":"12345678"}`, `{"a":1,"b":01,"padding":"12345678"}`, `{"a":nullx,"padding":"1"}`,
		` [ -0 , 0.10 ] `, `"\ud83d"`, `{"a":1,}`, `[1,]`, `{,}`, `01`, `1.`, `{"a":1}x`, "\"12345678\xff\"", "\"1234567\x01 and more\"", `"\u12g4"`, `tru`, "", "1\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		skipping, walking := New(data), New(data)
		skipping.Value()
		got, whole := tokens(&walking)
		err := skipping.Finish()
		if (err == nil) != (walking.Finish() == nil) || (err == nil) != (json.Valid(data) && utf8.Valid(data)) && !errors.Is(err, errDepth) {
			t.Fatalf("%q gives %v", data, err)
		}
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		var want []json.Token
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			want = append(want, token)
		}
		if err == nil && whole && !slices.Equal(got, want) || err == nil && !whole && !strings.Contains(fmt.Sprint(want), "\ufffd") {
			t.Fatalf("%q gives %q, not %q", data, got, want)
		}
	})
}

var wanted = []string{"orderId", "cost", "id", "aLongNameWithAMiddle"}

// extracted describes what a layout finds in a document. With no layout, it goes member by member.
func extracted(layout *Layout, data []byte) string {
	s, values := New(data), make([]Value, len(wanted)-1) // the last name is always visited
	var visited []string
	visit := func(slot int) { visited = append(visited, wanted[slot], string(s.Value().Raw)) }
	switch {
	case !s.Enter('{'):
	case layout != nil:
		s.Extract(layout, values, visit)
	default:
		for name, more := s.Member(); more; name, more = s.Member() {
			if slot := slices.Index(wanted, string(name)); slot < 0 {
				s.Value()
			} else if slot < len(values) && values[slot].Raw == nil {
				values[slot] = s.Value()
			} else {
				visit(slot)
			}
		}
	}
	if err := s.Finish(); err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%#v %q", values, visited)
}

func FuzzExtractEqualsMemberAfterAnyOtherDocument(f *testing.F) {
	seeds := []string{
		`{"orderId":"1","cost":2.5,"id":"x","aLongNameWithAMiddle":{"cost":[]}}`, `{"orderId":"1","aLongNamXXXthAMiddle":"not wanted"}`,
		`{"orderId":"é\n","id":null,"cost":"1"}`, `{"cost":"1"}`, `{"orderId":`, `{"orderId":"1"{"orderId":"2"}`, `{,"cost":"1"}`,
		`{"orderId":"1","cost":}`, `{"orderId":{},"cost": 1 ,"cost":2}`, `{"orderId":"1`, `{"orderId":"`, `{"orderId":[,"cost":1}`,
		`{"id":"1","ie":"2","id":"3","x":"padding"}`, `{ "\u0069d" : 1 , "cost":"2"}`, `{}`,
		`{"orderId": "1", "cost": "2", "id":  3, "aLongNameWithAMiddle": 4}`,
	}
	for _, earlier := range seeds {
		for _, seed := range seeds {
			f.Add([]byte(earlier), []byte(seed))
		}
	}
	fixed := FixedLayout(wanted, 0, 1, 2, 3)
	f.Fuzz(func(t *testing.T, earlier, data []byte) {
		learning := new(Layout)
		for _, name := range wanted {
			learning.Add(name)
		}
		for _, document := range [][]byte{earlier, data, data, earlier} {
			want := extracted(nil, document)
			for _, layout := range []*Layout{fixed, learning} {
				if got := extracted(layout, document); got != want {
					t.Fatalf("%q gives %s, not %s", document, got, want)
				}
			}
		}
	})
}

func TestPlainEndsAtEveryOtherByte(t *testing.T) {
	for size := 1; size <= 20; size++ {
		for at := range size {
			for c := range 256 {
				text, digits := bytes.Repeat([]byte("!"), size), bytes.Repeat([]byte("9"), size)
				text[at], digits[at] = byte(c), byte(c)
				end := map[bool]int{true: size, false: at}
				if got := Plain(string(text)); got != end[c >= ' ' && c < 0x80 && c != '"' && c != '\\'] {
					t.Fatalf("%q is plain up to %d", text, got)
				}
				if got := digitsEnd(digits, 0); got != end['0' <= c && c <= '9'] {
					t.Fatalf("%q has digits up to %d", digits, got)
				}
			}
		}
	}
}

func TestNestingIsBounded(t *testing.T) {
	for depth, want := range map[int]error{MaxDepth: nil, MaxDepth + 1: errDepth, 500_000: errDepth} {
		s := New([]byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)))
		if s.Value(); !errors.Is(s.Finish(), want) {
			t.Errorf("%d levels: %v", depth, s.Finish())
		}
	}
}
