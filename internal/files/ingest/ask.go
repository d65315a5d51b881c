package ingest

import (
	"errors"

	"github.com/ordertally/ordertally/internal/files/mapping"
	"github.com/ordertally/ordertally/internal/files/records"
)

// Asker is a person who can say how files are meant.
type Asker interface {
	// Ask returns the flags that answer a question. The error is the question's, with the file's name.
	Ask(q *mapping.Question, problem error) ([]mapping.Flag, error)
	// Confirm shows what follows from the answers so far. It returns further answers, or none to go on.
	Confirm(review Review, answers []mapping.Flag) ([]mapping.Flag, error)
}

// converse surveys the files until no question is left. Files that raise none are read without a word.
func (j *Job) converse() error {
	for asked := false; ; asked = true {
		var err error
		j.batch, err = records.Open(j.options, j.inputs)
		j.sources.screen.Clear()
		if j.asker == nil || j.zoneLater && errors.Is(err, records.ErrNoZone) || err == nil && !asked {
			return err
		}
		more, err := j.next(err, asked)
		if err != nil || more == nil {
			return err
		}
		j.options, j.answers = j.options.With(more), mapping.Merge(j.answers, more...)
	}
}

// next returns the next answers, after a survey that may have failed.
func (j *Job) next(failure error, asked bool) ([]mapping.Flag, error) {
	if q, ok := errors.AsType[*mapping.Question](failure); ok {
		return j.asker.Ask(q, failure)
	} else if failure != nil && asked { // a wrong answer must not cost all the others
		return j.asker.Confirm(Review{Problem: failure.Error(), Fields: j.changes()}, j.answers)
	} else if failure != nil {
		return nil, failure
	} else if q := j.Optional(); q != nil {
		return j.asker.Ask(q, q)
	}
	review, err := j.Review()
	if err != nil {
		return nil, err
	}
	return j.asker.Confirm(review, j.answers)
}

func (j *Job) changes() []*mapping.Question {
	if j.batch == nil {
		return nil
	}
	return j.batch.Changes()
}

// Answers returns the flags that the questions have led to.
func (j *Job) Answers() []mapping.Flag { return j.answers }

// Optional returns a question whose answer would give a further result, or nil.
func (j *Job) Optional() *mapping.Question {
	if all := j.batch.Optional(); all != nil {
		return all[0]
	}
	return nil
}

// Options returns how the files are read, with the answers.
func (j *Job) Options() mapping.Options { return j.options }
