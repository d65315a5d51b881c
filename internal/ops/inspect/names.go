package inspect

import (
	"context"
	"maps"
	"slices"

	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// VetTallies refuses a tally that a pipeline with those rules would get wrong. Nothing declares the labels and amounts
// of the product's own JSON, so unless anyName is set, a topic that has messages must have them in its sample.
func VetTallies(ctx context.Context, client *kafka.Client, rules source.Rules, zone string, file *source.Tallies, anyName bool) error {
	offer := rules.Spec.Offer()
	err := file.Check(rules.Spec, zone, offer, "Map it in the source file, which `aggregator reset --yes --source FILE --tallies FILE` changes")
	if err != nil || anyName || !slices.ContainsFunc(file.List, func(d tally.Declaration) bool { return len(d.OwnNames()) > 0 }) {
		return err
	}
	note := func(into *source.Names, labels map[string]string, amounts map[string]order.Amount) {
		into.Any, into.Labels, into.Amounts = false, slices.AppendSeq(into.Labels, maps.Keys(labels)), slices.AppendSeq(into.Amounts, maps.Keys(amounts))
	}
	for input, topic := range rules.Topics[:source.ItemsInput+1] {
		if rules.TablesOf(input) != nil {
			continue
		}
		sample, err := Take(ctx, client, topic)
		if err != nil {
			return err
		}
		for _, m := range sample.Messages {
			var o order.Order
			var it order.Item
			if input == source.ItemsInput && it.UnmarshalJSON(m.Value) == nil && !it.Deleted {
				note(&offer.Lines, it.Labels, it.Amounts)
			} else if input == source.OrdersInput && o.UnmarshalJSON(m.Value) == nil && !o.Deleted {
				note(&offer.Orders, o.Labels, o.Amounts)
			}
			for _, line := range o.Items {
				note(&offer.Lines, line.Labels, line.Amounts)
			}
		}
	}
	return file.Check(rules.Spec, zone, offer, "That goes by a sample: if it is rare, or has yet to be sent, add --allow-unseen")
}
