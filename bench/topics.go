//go:build linux

package main

import (
	"context"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const partitions = 12

var background = context.Background()

func (b *bench) create(policy string, topics ...string) {
	check(must(b.admin.CreateTopics(background, partitions, 1, map[string]*string{"cleanup.policy": &policy}, topics...)).Error())
}

// fresh asks through a new client, so that no topic is missing from cached metadata.
func fresh[T any](b *bench, ask func(*kadm.Client) (T, error)) T {
	client := b.client()
	defer client.Close()
	return must(ask(kadm.NewClient(client)))
}

func (b *bench) topics(prefix string) (names []string) {
	for name := range fresh(b, func(admin *kadm.Client) (kadm.TopicDetails, error) { return admin.ListTopics(background) }) {
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	return names
}

// drop deletes a prefix's topics and its folder.
func (b *bench) drop(prefix string) {
	must(b.admin.DeleteTopics(background, b.topics(prefix)...))
	check(os.RemoveAll(b.path(prefix)))
}

func sum(offsets kadm.ListedOffsets) (total int64) {
	offsets.Each(func(o kadm.ListedOffset) { total += o.Offset })
	return total
}

// bytes returns the size of topics on the broker's disk.
func (b *bench) bytes(topics ...string) (total int64) {
	for _, dirs := range must(b.admin.DescribeAllLogDirs(background, nil)) {
		dirs.EachPartition(func(p kadm.DescribedLogDirPartition) {
			for _, topic := range topics {
				if p.Topic == topic {
					total += p.Size
				}
			}
		})
	}
	return total
}

// read passes the committed records of topics to visit, up to their ends.
func (b *bench) read(visit func(*kgo.Record), topics ...string) {
	ends := fresh(b, func(admin *kadm.Client) (kadm.ListedOffsets, error) {
		return admin.ListEndOffsets(background, topics...)
	})
	left := 0
	ends.Each(func(o kadm.ListedOffset) { left += min(1, int(o.Offset)) })
	client := b.client(kgo.ConsumeTopics(topics...), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer client.Close()
	for left > 0 {
		fetches := client.PollFetches(background)
		check(fetches.Err())
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			last := ends[p.Topic][p.Partition].Offset - 1
			for _, record := range p.Records {
				if !record.Attrs.IsControl() {
					visit(record)
				}
				if record.Offset == last {
					left--
				}
			}
		})
	}
}

// member returns the value after a name in flat JSON with no escapes. encoding/json would add minutes to the run.
func member(object, name string) string {
	_, rest, found := strings.Cut(object, name)
	if !found {
		return ""
	}
	return strings.Trim(rest[:strings.IndexAny(rest, ",}")], `"`)
}

// expectTopics checks the result topics of a prefix.
func (b *bench) expectTopics(prefix string, in results) {
	topics := map[string]digest{prefix + ".max-cost": in.costs, prefix + ".address-totals": in.totals}
	for _, daily := range b.topics(prefix + ".daily-totals") {
		topics[daily] = in.days
	}
	for topic, want := range topics {
		b.expectTopic(topic, want, func(_, value string) []string {
			if id := member(value, `"orderId":`); id != "" {
				return []string{id, member(value, `"goodsId":`), member(value, `"cost":`)}
			}
			group := member(value, `"day":`) + member(value, `"address":`)
			return []string{group, member(value, `"total":`), member(value, `"orders":`), member(value, `"paid":`), member(value, `"refund":`)}
		})
	}
	for _, t := range in.tallies {
		b.expectTally(prefix, t)
	}
}

func (b *bench) expectTally(prefix string, t tally) {
	b.expectTopic(prefix+".tally."+t.name, t.digest, func(key, value string) []string {
		cells := []string{key}
		for _, column := range t.columns {
			cells = append(cells, member(value, `"`+column+`":`))
		}
		return cells
	})
}

// expectTopic checks the last record of each key, by the cells that it holds.
func (b *bench) expectTopic(topic string, want digest, cells func(key, value string) []string) {
	latest := make(map[uint64]uint64, want.rows) // the digests of a key and of its row
	b.read(func(record *kgo.Record) {
		var key, row digest
		if key.add(string(record.Key)); record.Value == nil {
			delete(latest, key.sum)
			return
		}
		row.add(cells(string(record.Key), string(record.Value))...)
		latest[key.sum] = row.sum
	}, topic)
	got := digest{rows: len(latest)}
	for _, row := range latest {
		got.sum += row
	}
	expect(topic, got, want)
}
