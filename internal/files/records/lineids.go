package records

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"

	"github.com/ordertally/ordertally/internal/files/rows"
)

// A line's id is a digest of its whole row, and which of the file's equal rows it is. No flag changes it, so a file that
// is sent again, even with other labels, replaces its own lines. Pipelines store these ids: the digest must stay as it is.
//
// The survey puts the digests among the order ids, so that only the rows that may have an equal need to be counted.

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:8])
}

// rowDigest is blank for a row that needs none.
func (t *table) rowDigest(row *rows.Row) string {
	if t.settings.Purpose.NoLines || !t.YieldsItems() {
		return ""
	}
	content := make([]byte, 0, 512)
	for _, c := range row.Cells[:row.Width()] {
		content = append(binary.AppendUvarint(content, uint64(len(c.Text))), c.Text...)
	}
	return digest(content)
}

// itemDigest is rowDigest for a JSON record.
func (j *jsonLines) itemDigest(text string, m *message) string {
	switch {
	case j.settings.Purpose.NoLines || !m.isItem || m.item.Deleted || m.item.LineID != "":
		return ""
	case j.mapped != nil:
		return digest([]byte(text))
	}
	return digest(m.item.AppendJSON(nil))
}

// lineCounts counts the equal rows of a file.
type lineCounts struct {
	seen map[identity]int
	// round is how often a stream has filled seen. It is part of the id, so that forgetting a row makes no id come twice.
	round int
}

// lineID returns the id of the next line with that digest.
func (p *pass) lineID(digest string) string {
	if digest == "" || !p.streaming && !p.ids.repeated(digest) {
		return digest
	}
	counts, key := &p.lines, identify(digest)
	if counts.seen == nil {
		counts.seen = map[identity]int{}
	} else if p.streaming && len(counts.seen) >= streamedIDs {
		clear(counts.seen)
		counts.round++
	}
	if counts.seen[key]++; counts.seen[key] > 1 {
		digest += "-" + strconv.Itoa(counts.seen[key])
	}
	if counts.round > 0 {
		digest += "/" + strconv.Itoa(counts.round)
	}
	return digest
}

// OmitLines says that nothing tallies lines after all.
func (b *Batch) OmitLines() { b.settings.Purpose.NoLines = true }
