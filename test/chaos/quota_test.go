//go:build failpoints && linux

package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// quotas are in bytes a second. Under a lower one on reads, Kafka would never hand out the larger batches.
var quotas = map[string]float64{"producer_byte_rate": 8 << 10, "consumer_byte_rate": 100 << 10}

// quotaWindow is how far back Kafka looks when it measures a client's rate.
const quotaWindow = 11 * time.Second

func quotaFaults() []fault {
	return []fault{
		{"Quota on writes", func(r *round) { r.underQuota(func() {}, "producer_byte_rate") }},
		{"Quota on reads and writes, and a member killed", func(r *round) {
			r.underQuota(func() { r.restart(true, remove) }, "producer_byte_rate", "consumer_byte_rate")
		}},
	}
}

// underQuota gives each member less than its load needs. Once the broker throttles, every shard must still get on.
func (r *round) underQuota(also func(), rates ...string) {
	r.recover()
	var entries []kadm.AlterClientQuotaEntry
	for _, m := range r.members {
		id := fmt.Sprintf("ordertally-%s-%d", must(os.Hostname()), m.Pid())
		r.cluster.network.throttled.Delete(id) // by an earlier quota
		entries = append(entries, kadm.AlterClientQuotaEntry{Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: &id}}})
	}
	limit := func(lift bool) {
		for i := range entries {
			entries[i].Ops = nil
			for _, rate := range rates {
				entries[i].Ops = append(entries[i].Ops, kadm.AlterClientQuotaOp{Key: rate, Value: quotas[rate], Remove: lift})
			}
		}
		r.Admin("the quota", func(ctx context.Context, admin *kadm.Client) error {
			altered, err := admin.AlterClientQuotas(ctx, entries)
			for _, entry := range altered {
				err = errors.Join(err, entry.Err)
			}
			return err
		})
	}
	// Kafka would count what was written just before the quota against it, and begin with a pause of minutes.
	r.load.sending.shut()
	time.Sleep(quotaWindow)
	limit(false)
	r.load.sending.open()
	r.await("the broker to throttle", func() bool {
		return slices.ContainsFunc(entries, func(entry kadm.AlterClientQuotaEntry) bool {
			_, throttled := r.cluster.network.throttled.Load(*entry.Entity[0].Name)
			return throttled
		})
	})
	also()
	r.outage = r.recover()
	limit(true)
}
