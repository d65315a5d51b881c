package stream

import "github.com/ordertally/ordertally/internal/follow"

// Position is how far one result has been followed. The zero value is the beginning. It never changes, and is stored as
// text: keep it in the same transaction as the changes that came with it.
type Position struct{ bookmark *follow.Bookmark }

// IsZero reports whether the position is the beginning.
func (p Position) IsZero() bool { return p.bookmark == nil }

// MarshalText returns the position as text, which is empty for the beginning.
func (p Position) MarshalText() ([]byte, error) { return p.bookmark.Text() }

// UnmarshalText reads what [Position.MarshalText] returns. It refuses the form of a newer release.
func (p *Position) UnmarshalText(text []byte) error {
	bookmark, err := follow.ParseBookmark(text)
	if err == nil {
		p.bookmark = bookmark
	}
	return err
}
