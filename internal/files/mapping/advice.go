package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/files/rows"
)

// mostTrials bounds the search for one piece of advice.
const mostTrials = 80

// adviser looks for the flags under which a table's sample reads well.
//
// Take a French export that is refused for want of an order id. The likeliest column is added, then the decimal mark
// that the sample next asks for, and so on until the sample reads. A way that leads nowhere gives place to the next.
// The answers on the path make one plan, and a question that only the user can answer makes a plan for each way.
type adviser struct {
	*table
	start    []rows.Row
	trials   int
	thorough bool   // doubts are settled too
	deadEnd  string // how the likeliest path failed
}

// plan is the answers that together make the sample read well.
type plan []answer

type answer struct {
	*question
	way
}

func (p plan) flags() (flags []flag) {
	for _, a := range p {
		flags = append(flags, a.flags...)
	}
	return flags
}

func (p plan) condition() string {
	var conditions []string
	for _, a := range p {
		if a.when != "" {
			conditions = append(conditions, a.when)
		}
	}
	return strings.Join(conditions, ", and ")
}

func (t *table) newAdviser(thorough bool) *adviser {
	start, _ := takeSample(t.split(t.separator)) // with no sample no way works, and the problem is told alone
	return &adviser{table: t, start: start, thorough: thorough}
}

// settle returns the plans that begin with some answers and go on to answer a question.
func (a *adviser) settle(q *question, before plan) (plans []plan) {
	for _, w := range q.ways {
		if (len(plans) == 0 || w.when != "") && !slices.Contains(before.flags(), w.flags[0]) {
			found := a.complete(append(slices.Clip(before), answer{q, w}))
			if plans = append(plans, found...); len(found) > 0 && w.when == "" {
				break
			}
		}
	}
	return plans
}

// complete tries some answers, and adds those that the table then still needs.
func (a *adviser) complete(p plan) []plan {
	if a.trials++; a.trials > mostTrials {
		return nil
	}
	doubts, err := a.try(a.start, p.flags())
	if q, ok := errors.AsType[*question](err); ok && len(q.ways) > 0 {
		return a.settle(q, p)
	}
	for _, q := range doubts {
		if q.follow && (a.thorough || err != nil) && !slices.ContainsFunc(p, func(done answer) bool { return slices.EqualFunc(done.ways, q.ways, sameWay) }) {
			if plans := a.settle(q, p); len(plans) > 0 {
				return plans
			}
		}
	}
	if err == nil {
		return []plan{p}
	} else if len(p) > 0 {
		a.deadEnd = cmp.Or(a.deadEnd, fmt.Sprintf("It does not help to add %s: %v. ", spell(p.flags()), err))
	}
	return nil
}

func sameWay(a, b way) bool { return slices.Equal(a.flags, b.flags) }

// others returns the ways that work as well in place of a plan's nth answer, if that was only the likeliest.
func (a *adviser) others(p plan, n int) (others []string) {
	for _, w := range p[n].ways {
		if w.when != "" && p[n].when != "" || sameWay(w, p[n].way) {
			continue
		}
		swapped := slices.Clone(p)
		swapped[n].way = w
		if _, err := a.try(a.start, swapped.flags()); err == nil {
			others = append(others, spell(w.flags))
		}
	}
	return others
}

// advise adds to a refusal all the flags that the table needs, each set on a line of its own.
func (t *table) advise(err error) error {
	q, ok := errors.AsType[*question](err)
	if !ok {
		return err
	}
	a := t.newAdviser(true)
	plans := a.settle(q, nil)
	if len(q.ways) == 0 {
		plans = a.complete(nil)
	}
	if len(plans) == 0 || len(plans[0]) == 0 {
		return fmt.Errorf("%w%s", q, strings.TrimRight(". "+a.deadEnd+t.listHeaders(), ". "))
	}
	var text strings.Builder
	for _, p := range plans {
		if condition := p.condition(); condition != "" {
			fmt.Fprintf(&text, "\n  %s:", condition)
		}
		fmt.Fprintf(&text, "\n    %s", spell(p.flags()))
	}
	for n, answer := range plans[0] {
		if others := a.others(plans[0], n); len(others) > 0 {
			fmt.Fprintf(&text, "\n  %s is a guess; it could also be %s", spell(answer.flags), strings.Join(others, " or "))
		}
	}
	return fmt.Errorf("%w. Its first rows read well if you add%s", q.problem, strings.TrimRight(text.String()+"\n  "+t.listHeaders(), " \n"))
}

// warning words a doubt, on one line, with those of its ways that work.
func (t *table) warning(q *question) string {
	var offers []string
	if len(q.ways) > 0 {
		a := t.newAdviser(false)
		for _, w := range q.ways {
			for _, p := range a.complete(plan{{q, w}}) {
				offers = append(offers, strings.TrimSpace(spell(p.flags())+" "+p.condition()))
			}
		}
	}
	if len(offers) == 0 {
		return q.Error()
	}
	return fmt.Sprintf("%v: add %s", q.problem, strings.Join(offers, ", or "))
}
