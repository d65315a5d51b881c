package reading

import (
	"path/filepath"
	"reflect"
	"testing"
)

func TestEveryFlagIsSavedButThoseOfOneRun(t *testing.T) {
	var all MappingFlags
	for field, value := range reflect.ValueOf(&all).Elem().Fields() {
		switch value.Kind() {
		case reflect.Bool:
			value.SetBool(true)
		case reflect.Slice:
			value.Set(reflect.ValueOf([]string{field.Name + "=a: #b", "no"}))
		case reflect.Struct: // the purpose is no flag
		default:
			value.SetString("007")
		}
	}
	path := filepath.Join(t.TempDir(), "m.yaml")
	if err := (saved{flags: all}).write(path); err != nil {
		t.Fatal(err)
	}
	all.AsOf, all.Delete = "", false
	if got, err := readSaved(path); err != nil || !reflect.DeepEqual(got.flags, all) {
		t.Errorf("got %+v and %v", got.flags, err)
	}
}

func TestAMappingMayHaveMixedCurrencies(t *testing.T) {
	inFolderWith(t, map[string]string{"m.yaml": "version: 1\nmixed-currencies: true\ndecimal: comma\n"})
	if got, err := readSaved("m.yaml"); err != nil || got.flags.Decimal != "comma" {
		t.Errorf("got %+v and %v", got.flags, err)
	}
}
