package reading

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/huh/v2"

	"github.com/ordertally/ordertally/internal/cli/table"
	"github.com/ordertally/ordertally/internal/files/ingest"
	"github.com/ordertally/ordertally/internal/files/mapping"
)

// shownAnswers is how many lines of a long list are on the screen at once.
const shownAnswers = 15

var errStopped = errors.New("stopped: nothing was published")

// prompter asks the person at a terminal.
type prompter struct {
	ctx    context.Context
	out    io.Writer
	saveTo *string // the value of --save-mapping
}

// Ask implements ingest.Asker.
func (p *prompter) Ask(q *mapping.Question, problem error) ([]mapping.Flag, error) {
	lines := strings.Split(columnTable(q), "\n")
	var texts []string
	about := ""
	if problem != nil {
		about = table.Harmless(problem.Error())
	}
	hasColumns := false
	for _, a := range q.Answers {
		if a.Column > 0 {
			texts, hasColumns = append(texts, lines[a.Column+1]), true
		} else {
			texts = append(texts, table.Harmless(a.Text))
		}
	}
	if hasColumns {
		about = strings.TrimLeft(about+"\nPress / to search.\n  "+lines[0], "\n")
	} else if problem != nil {
		fmt.Fprintln(p.out, columnTable(q))
	}
	chosen, err := p.choose(q.Title, about, texts, max(0, q.Current))
	if err != nil {
		return nil, err
	}
	answer := q.Answers[chosen]
	if answer.Then != nil {
		answer.Then.Columns, answer.Then.Sampled = q.Columns, q.Sampled
		return p.Ask(answer.Then, nil)
	}
	fmt.Fprintln(p.out, "  "+table.Harmless(mapping.Spell(answer.Flags)))
	return answer.Flags, nil
}

// Confirm implements ingest.Asker.
func (p *prompter) Confirm(review ingest.Review, answers []mapping.Flag) ([]mapping.Flag, error) {
	const goOn, save, change, stop = "Yes, go on", "Yes, and save the mapping for the next export", "No, change a column", "No, stop"
	choices := []string{goOn, save, change, stop}
	if review.Problem != "" && review.Fields == nil {
		return nil, errors.New(review.Problem)
	} else if review.Problem != "" {
		choices = choices[2:]
	}
	p.show(review)
	chosen, err := p.choose("Is that right?", "", choices, 0)
	switch {
	case err != nil:
		return nil, err
	case choices[chosen] == stop:
		return nil, errStopped
	case choices[chosen] == change:
		return p.change(review.Fields)
	case choices[chosen] == save:
		name := cmp.Or(*p.saveTo, "mapping.yaml")
		err = p.run(huh.NewInput().Title("Save the mapping as").Value(&name).Validate(checkReplaceable))
		*p.saveTo, answers = name, []mapping.Flag{{Name: "mapping", Value: name}}
	}
	if err == nil {
		fmt.Fprintf(p.out, "Next time, add this and nothing is asked:\n  %s\n\n", table.Harmless(mapping.Spell(answers)))
	}
	return nil, err
}

func (p *prompter) show(review ingest.Review) {
	fmt.Fprintln(p.out)
	if review.Problem != "" {
		fmt.Fprintln(p.out, table.Harmless(review.Problem))
		return
	}
	fmt.Fprintln(p.out, Summary{review.Summary, "good"})
	for _, warning := range review.Warnings {
		fmt.Fprintln(p.out, table.Harmless(warning))
	}
	t := table.New(table.Column{Title: "Address", MaxWidth: 40}, table.Column{Title: "Total", Align: table.Point}, table.Column{Title: "Orders", Align: table.Right})
	for _, total := range review.Totals {
		for _, top := range total.Top {
			t.Add(top.Name, top.Total.String(), fmt.Sprint(top.Orders))
		}
		t.Add(strings.TrimSuffix("All addresses, in "+total.Name, ", in "), total.Total.String(), fmt.Sprint(total.Orders))
	}
	if len(review.Totals) > 0 {
		fmt.Fprint(p.out, "\n", t)
	}
	fmt.Fprintf(p.out, "Items: %d\n\n", review.Items)
}

func (p *prompter) change(fields []*mapping.Question) ([]mapping.Flag, error) {
	var texts []string
	for _, q := range fields {
		now := "none"
		if q.Current != mapping.None && q.Answers[q.Current].Column > 0 {
			column := q.Answers[q.Current].Column
			now = fmt.Sprintf("%s (column %d)", table.Harmless(q.Columns[column-1].Header), column)
		}
		texts = append(texts, q.Title+": "+now)
	}
	chosen, err := p.choose("Which field?", "", texts, 0)
	if err != nil {
		return nil, err
	}
	return p.Ask(fields[chosen], nil)
}

func (p *prompter) choose(title, about string, texts []string, chosen int) (int, error) {
	var options []huh.Option[int]
	for i, text := range texts {
		options = append(options, huh.NewOption(text, i))
	}
	list := huh.NewSelect[int]().Title(title).Description(about).Options(options...).Value(&chosen)
	if len(texts) > shownAnswers {
		list.Height(shownAnswers + strings.Count(about, "\n") + 2)
	}
	err := p.run(list)
	return chosen, err
}

func (p *prompter) run(question huh.Field) error {
	form := huh.NewForm(huh.NewGroup(question)).WithProgramOptions(tea.WithFilter(quitInOrder))
	err := form.WithTheme(huh.ThemeFunc(huh.ThemeBase16)).WithOutput(p.out).RunWithContext(p.ctx)
	if errors.Is(err, huh.ErrUserAborted) || err == nil && form.State != huh.StateCompleted { // a signal ends it with no error
		return errStopped
	}
	return err
}

// quitInOrder makes Ctrl-C wait for the reader of the keyboard. After an interrupt, its file would be closed under it.
func quitInOrder(_ tea.Model, message tea.Msg) tea.Msg {
	if _, interrupted := message.(tea.InterruptMsg); interrupted {
		return tea.QuitMsg{}
	}
	return message
}
