package reading

import (
	"archive/zip"
	"fmt"
	"hash/crc32"
	"os"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

type entry struct {
	zip.FileHeader
	content string
}

func stored(name, content string) entry {
	size := uint64(len(content))
	return entry{zip.FileHeader{Name: name, CRC32: crc32.ChecksumIEEE([]byte(content)), CompressedSize64: size, UncompressedSize64: size}, content}
}

func zipped(t *testing.T, entries ...entry) string {
	t.Helper()
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for _, e := range entries {
		w, err := archive.CreateRaw(&e.FileHeader)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(w, e.content)
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// preview returns all that a dry run of an archive says, and checks that it leaves no file.
func preview(t *testing.T, flags MappingFlags, archive string) string {
	t.Helper()
	inFolderWith(t, map[string]string{"a.zip": archive})
	t.Setenv("TMPDIR", ".")
	var out strings.Builder
	job, err := Open(t.Context(), Flags{Mapping: flags}, []string{"a.zip"}, &out)
	if err == nil {
		err = job.Preview(&out)
		job.Close()
	}
	if left, _ := os.ReadDir("."); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}
	return fmt.Sprint(&out, err)
}

func TestAnArchiveIsReadAsShopsMailIt(t *testing.T) {
	book := excelize.NewFile()
	var workbook strings.Builder
	if err := book.SetSheetRow("Sheet1", "A1", &[]string{"3", "pot", "7"}); err != nil || book.Write(&workbook) != nil {
		t.Fatal("no workbook", err)
	}
	said := preview(t, MappingFlags{Encoding: "gbk"}, zipped(t,
		stored("may/", ""), stored("may/\xb6\xa9\xb5\xa5.csv", "id,total,city\n1,5,a\n2,x,b\n"), stored("__MACOSX/may/._x.csv", "\x00\x05"),
		stored("README.txt", "Thank you"), stored(`may\items.xlsx`, workbook.String()), stored("sub/../up.json", `[{"id":4,"total":1,"city":"c"}]`)))
	for _, want := range []string{"a.zip/may/订单.csv:3: total", "a.zip/README.txt: not read", "a.zip/may/items.xlsx:1: ", "4 rows read: 3 accepted, 1 rejected"} {
		if !strings.Contains(said, want) || strings.Contains(said, "MACOSX") {
			t.Errorf("no %q, or litter, in:\n%s", want, said)
		}
	}
}

// The last byte of the name's character, in GBK, is that of a backslash.
func TestAnEntryWhoseNameIsNotUTF8IsRead(t *testing.T) {
	said := preview(t, MappingFlags{}, zipped(t, stored("\x81\x5c.csv", "id,total,city\n1,5,a\n")))
	if !strings.Contains(said, "1 accepted") || !strings.Contains(said, "--encoding") {
		t.Error(said)
	}
}

func TestAnArchiveIsRefusedByName(t *testing.T) {
	good := stored("x.txt", "1 a 5\n")
	locked, huge, understated, damaged := good, good, good, good
	locked.Flags, huge.UncompressedSize64, understated.UncompressedSize64, damaged.content = 1, 5<<30, 2, "1 a 6\n"
	many := make([]entry, 10_001)
	for want, archive := range map[string]string{
		"a.zip/x.txt: it is encrypted":         zipped(t, locked),
		"a.zip: it unpacks to more than 4 GiB": zipped(t, huge),
		"a.zip/x.txt: zip: not a valid":        zipped(t, understated),
		"a.zip/x.txt: zip: checksum":           zipped(t, damaged),
		"a.zip: it has more than 10000":        zipped(t, many...),
		"a.zip: it is damaged or cut short":    zipped(t, good)[:50],
		"a.zip: the archive holds no export":   zipped(t, stored("readme", "hello")),
		"a.zip/notes.txt: ":                    zipped(t, good, stored("notes.txt", "buy milk\n")),
		"a.zip/b.zip: it is a zip archive":     zipped(t, stored("b.zip", zipped(t, good))),
	} {
		t.Run(want, func(t *testing.T) {
			if said := preview(t, MappingFlags{}, archive); !strings.Contains(said, want) || strings.Contains(said, "accepted") {
				t.Error(said)
			}
		})
	}
}
