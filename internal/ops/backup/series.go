package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"

	"github.com/natefinch/atomic"

	"github.com/ordertally/ordertally/internal/pipeline"
)

// series is the backups that are kept under one name. The newest is FILE, and the older ones are FILE.1, FILE.2 and so on.
type series struct {
	path string
	Options
}

func (s series) name(age int) string {
	if age == 0 {
		return s.path
	}
	return s.path + "." + strconv.Itoa(age)
}

// room returns the age up to which the backups move for a new one: the first that has no file, or else the oldest kept.
func (s series) room() (age int) {
	for ; age < s.Keep-1; age++ {
		if _, err := os.Lstat(s.name(age)); err != nil {
			break
		}
	}
	return age
}

// check fails unless the newest file, and the one that a new backup would push out, are backups of the pipeline.
// It returns the newest, closed, or nil if there is none.
func (s series) check(ctx context.Context, p *pipeline.Pipeline) (*File, error) {
	if oldest := s.room(); oldest > 0 {
		if _, err := s.own(ctx, p, oldest); err != nil {
			return nil, err
		}
	}
	newest, err := s.own(ctx, p, 0)
	if newest == nil && err == nil && s.Keep > 1 { // a backup may have been killed while it moved the files
		return s.own(ctx, p, 1)
	}
	return newest, err
}

// own reads the pipeline's backup of some age, and closes it. It returns nil if the file is missing or empty.
func (s series) own(ctx context.Context, p *pipeline.Pipeline, age int) (*File, error) {
	const advice = "so it is not replaced: choose another name, or move it away"
	path := s.name(age)
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not an ordinary file, %s", path, advice)
	case info.Size() == 0:
		return nil, nil
	}
	f, err := Open(ctx, path, s.Progress)
	if err != nil {
		return nil, fmt.Errorf("%w, %s", err, advice)
	}
	f.Close()
	if f.Prefix != "" && f.Prefix != p.Names.Prefix || f.Orders != p.Orders.Name || f.Items != p.Items.Name {
		return nil, fmt.Errorf("%s is a backup of another pipeline than %s, %s", path, p.Names.Prefix, advice)
	}
	return f, nil
}

// checkSuccessor fails if the previous backup may be the only copy of some orders. Within a generation it never is, since
// an order then goes only by a delete.
func (s series) checkSuccessor(ctx context.Context, previous *File, origin Origin, path string) error {
	if previous == nil || previous.ID == origin.ID || s.Force {
		return nil
	}
	refuse := func(why string) error {
		return fmt.Errorf("%s %s, so no backup was written: restore it with `aggregator reset --yes --from`, "+
			"choose another name, or add --force to do without it", previous.file.Name(), why)
	}
	for topic, id := range previous.TopicIDs {
		if now, read := origin.TopicIDs[topic]; read && now != id {
			return refuse("is of another cluster, or from before topic " + topic + " was created again")
		}
	}
	if origin.Since.After(previous.Since) {
		return refuse("is from before a reset that did without expired input")
	}
	next, err := Open(ctx, path, s.Progress)
	if err != nil {
		return err
	}
	next.Close()
	if next.orders < previous.orders {
		return refuse(fmt.Sprintf("holds %d orders from before a reset or an upgrade, and the pipeline has only %d", previous.orders, next.orders))
	}
	return nil
}

// add makes a finished file the newest. The oldest moves first, so a kill on the way loses no other.
func (s series) add(path string) error {
	for age := s.room(); age > 0; age-- {
		if err := atomic.ReplaceFile(s.name(age-1), s.name(age)); err != nil {
			return err
		}
	}
	return atomic.ReplaceFile(path, s.path)
}
