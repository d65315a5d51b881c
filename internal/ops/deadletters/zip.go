package deadletters

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
)

// Zip sends w an archive of the files that Write makes of a topic. The sources' letters are interleaved, so they are
// first sorted into a file with no name under dir, and w gets nothing until the topic has been read.
func Zip(ctx context.Context, p *pipeline.Pipeline, topic kafka.Topic, dir string, w io.Writer) (err error) {
	var letters sorted
	if letters.scratch, err = newScratch(dir); err != nil {
		return err
	}
	defer letters.discard()
	if err := letters.sort(p, "", func(visit func(pipeline.DeadLetter) error) error { return eachOnDisk(ctx, p, topic, dir, visit) }); err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	if letters.LeftOut > 0 {
		_ = archive.SetComment(fmt.Sprintf("Left out, being empty or cut short: %d.", letters.LeftOut)) // it is not too long
	}
	for _, file := range letters.Files {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: file.Path, Method: zip.Deflate, Modified: time.Now()})
		if err != nil {
			return err
		} else if err := letters.copy(entry, file); err != nil {
			return err
		}
	}
	return archive.Close()
}

// eachOnDisk is Each for a server, whose memory must not grow with the letters.
func eachOnDisk(ctx context.Context, p *pipeline.Pipeline, topic kafka.Topic, dir string, visit func(pipeline.DeadLetter) error) error {
	if topic.Partitions == 0 {
		return nil
	}
	seen, err := newLedger(dir)
	if err != nil {
		return err
	}
	defer seen.file.discard()
	return p.Scan(ctx, kafka.LastStable, func(r *kafka.Record) error {
		letter := pipeline.ReadDeadLetter(r)
		id := identityOf(letter)
		if _, number, err := seen.find(id); err != nil || number > 0 {
			return err
		}
		return errors.Join(seen.add(entry{identity: id}), visit(letter))
	}, topic)
}
