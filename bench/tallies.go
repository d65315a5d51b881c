//go:build linux

package main

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

// ownTally is a tally of the orders' totals, and how the generator groups an order for it.
type ownTally struct {
	name, by string
	group    func(created time.Time, v version) string
}

func channel(v version) string { return []string{"web", "app", "store", "phone"}[v.goods%4] }
func payment(v version) string {
	return []string{"card", "wallet", "transfer", "cash", "voucher"}[v.cost%5]
}
func customer(v version) string { return "c" + strconv.Itoa(int(v.goods%1000*1000+v.cost%1000)) }

var (
	fewGroups = []ownTally{
		{"by-channel", "channel", func(_ time.Time, v version) string { return channel(v) }},
		{"by-payment", "payment", func(_ time.Time, v version) string { return payment(v) }},
		{"by-both", "channel, payment", func(_ time.Time, v version) string { return channel(v) + "|" + payment(v) }},
		{"by-month", "month, channel", func(at time.Time, v version) string { return at.Format("2006-01|") + channel(v) }},
		{"by-place", "address, payment", func(_ time.Time, v version) string { return address(v.address) + "|" + payment(v) }},
	}
	manyGroups = []ownTally{{"by-customer", "customer", func(_ time.Time, v version) string { return customer(v) }}}
)

// tallies takes what users' own tallies cost, on orders that have three labels.
func (b *bench) tallies(w workload) {
	const measure = "Backlog with labels"
	labelled := ownJSON("", func(value string) string { return value })
	plain := labelled.order
	labelled.order = func(e event) (string, string) {
		key, value := plain(e)
		return key, fmt.Sprintf(`%s,"labels":{"channel":"%s","customer":"%s","payment":"%s"}}`, value[:len(value)-1], channel(e.version), customer(e.version), payment(e.version))
	}
	l := b.send(w, labelled)
	defer b.drop(l.prefix)
	for range b.runs {
		b.add(measure, "no tallies", l.records, b.work(l))
		b.add(measure, "five tallies of few groups", l.records, b.workWith(l, w, fewGroups))
		b.add(measure, "one of a million groups", l.records, b.workWith(l, w, manyGroups))
	}
}

// workWith is work with some tallies.
func (b *bench) workWith(l backlog, w workload, tallies []ownTally) usage {
	prefix, file := b.name(), []byte(nil)
	defer b.drop(prefix)
	for _, t := range tallies {
		file = fmt.Appendf(file, "%s: {by: [%s], sum: total, timezone: UTC}\n", t.name, t.by)
	}
	check(os.WriteFile(b.path("tallies.yaml"), file, 0o600))
	u := b.catchUp(l, prefix, "--tallies", b.path("tallies.yaml"))
	b.expectTopics(prefix, l.want)
	for _, t := range tallies {
		sums := map[string][2]int64{}
		for n, v := range l.want.latest {
			group := t.group(w.created(n), v)
			sums[group] = [2]int64{sums[group][0] + 1, sums[group][1] + int64(v.total)}
		}
		want := tally{name: t.name, columns: []string{"orders", "total"}}
		for group, sum := range sums {
			want.add(group, strconv.FormatInt(sum[0], 10), cents(sum[1]))
		}
		b.expectTally(prefix, want)
	}
	return u
}
