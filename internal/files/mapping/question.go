package mapping

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ordertally/ordertally/internal/field"
)

// ErrMissing marks a table that lacks a field, as a workbook's other sheets do.
var ErrMissing = errors.New("no column")

// Question is what only the user can say about a file. It is an error where nobody can be asked.
type Question struct {
	Problem error    `json:"-"`
	Title   string   `json:"title"`
	Answers []Answer `json:"answers"`
	// Current is the place among the answers of the one that is in force, or None.
	Current int `json:"current"`
	// Columns shows the file, where the answer may depend on what it holds.
	Columns []Column `json:"columns,omitempty"`
	Sampled bool     `json:"sampled,omitempty"` // their figures cover only the file's start

	forms []string // of the flags that would answer it, where the answers are too many to list
}

// Answer settles a question with some flags, or leads to a further one.
type Answer struct {
	Text  string    `json:"text,omitempty"`
	Flags []Flag    `json:"flags,omitempty"`
	Then  *Question `json:"then,omitempty"`
	// Column is the number of the column that it stands for, from 1. Such an answer has no text.
	Column int `json:"column,omitempty"`
}

// If returns the answer that some flags give.
func If(text string, flags ...Flag) Answer { return Answer{Text: text, Flags: flags} }

// Ask returns a question about a problem.
func Ask(problem error, answers ...Answer) *Question {
	return &Question{Problem: problem, Title: "Which is right?", Answers: answers, Current: None}
}

func (q *Question) Unwrap() error { return q.Problem }

func (q *Question) Error() string { return q.Problem.Error() }

// Advice says which flags answer the question, for where nobody can be asked.
func (q *Question) Advice() (lines []string) {
	for _, a := range q.Answers {
		switch {
		case a.Column > 0:
		case a.Then != nil:
			lines = append(lines, a.Then.Advice()...)
		case q.forms == nil:
			lines = append(lines, Spell(a.Flags)+"\t"+a.Text)
		}
	}
	return append(lines, q.forms...)
}

// Or puts another answer before a question's list of columns.
func (q *Question) Or(first Answer) *Question {
	q.Answers, q.forms = append([]Answer{first}, q.Answers...), append(q.forms, Spell(first.Flags)+"\t"+first.Text)
	return q
}

// meanings says what each field is, in the words of a question.
var meanings = [field.Count]string{
	field.OrderID: "the order's id", field.GoodsID: "the goods", field.Address: "the address or region to tally by",
	field.Total: "the whole order's money, which counts once", field.Cost: "a line's money, which is added up over the order",
	field.UnitPrice: "the price of one piece, which is multiplied by the quantity", field.Quantity: "the quantity",
	field.Discount: "the discount to take off each line", field.Paid: "the money paid", field.Refund: "the money refunded",
	field.Currency: "the currency", field.CreatedAt: "the time of the order", field.PaidAt: "the time of the payment",
	field.UpdatedAt: "the time of the order's last change",
}

// References is how flags name each column of a table, or each path of JSON records.
type References []string

// ReferencesOf names each column by its header, unless that is unclear or hard to paste.
func ReferencesOf(headers []string) (all References) {
	for i, header := range headers {
		twice := slices.Index(headers, header) != i || slices.Contains(headers[i+1:], header)
		if header == "" || twice || strconv.Quote(header) != `"`+header+`"` || strings.ContainsAny(header, "'=") || strings.EqualFold(header, "none") {
			header = strconv.Itoa(i + 1)
		}
		all = append(all, header)
	}
	return all
}

// Flag returns the flag that gives a field a column, or None.
func (r References) Flag(f field.Field, column int) Flag {
	if column == None {
		return Flag{"column", f.String() + "=none"}
	}
	return Flag{"column", f.String() + "=" + r[column]}
}

// Which asks for a field's column. The columns stand in the file's order, since none is proposed.
func (r References) Which(f field.Field, problem error, mayLack bool) *Question {
	meaning, _, _ := strings.Cut(meanings[f], ",")
	q := &Question{Problem: problem, Title: "Which column holds " + meaning + "?", Current: None, forms: []string{form(f)}}
	if mayLack {
		q = q.Or(If("there is none", r.Flag(f, None)))
	}
	for column := range r {
		q.Answers = append(q.Answers, Answer{Column: column + 1, Flags: []Flag{r.Flag(f, column)}})
	}
	return q
}

// WhichMoney asks for a column of money, and then which of some fields that is.
func (r References) WhichMoney(problem error, kinds ...field.Field) *Question {
	q := &Question{Problem: problem, Title: "Which column holds the money?", Current: None}
	for column := range r {
		then := &Question{Title: "What is that amount?", Current: None}
		for _, f := range kinds {
			then.Answers = append(then.Answers, If(meanings[f], r.Flag(f, column)))
		}
		q.Answers = append(q.Answers, Answer{Column: column + 1, Then: then})
	}
	for _, f := range kinds {
		q.forms = append(q.forms, form(f))
	}
	return q
}

func form(f field.Field) string { return fmt.Sprintf("--column %s=HEADER\t%s", f, meanings[f]) }

// Changes returns a question for each field, with the column that it is read from, so that any can be changed.
func (r References) Changes(at [field.Count]int) (all []*Question) {
	for f := range field.Count {
		q := r.Which(f, nil, f != field.OrderID)
		q.Title = strings.ToUpper(meanings[f][:1]) + meanings[f][1:]
		q.Current = slices.IndexFunc(q.Answers, func(a Answer) bool { return a.Column == at[f]+1 })
		all = append(all, q)
	}
	return all
}

// PieceOrLine asks whether an amount beside a quantity is to be multiplied by it.
func (r References) PieceOrLine(problem error, amount, count int) *Question {
	return Ask(problem,
		If("it is the price of one piece", r.Flag(field.UnitPrice, amount), r.Flag(field.Quantity, count)),
		If("it covers the whole line", r.Flag(field.Cost, amount)))
}
