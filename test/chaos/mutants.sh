#!/usr/bin/env bash
# Removes one safeguard at a time, in an overlay, and fails unless the tests then notice. With an argument, it removes
# only those whose names hold that text.
set -euo pipefail
cd "$(dirname "$0")/../.."
only=${1:-}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# mutant NAME FILE EDIT COMPLAINT TEST-ARGUMENTS...
mutant() {
	local name=$1 file=$2 edit=$3 complaint=$4
	[[ $name == *"$only"* ]] || return 0
	sed "$edit" "$file" >"$work/mutant.go"
	if cmp -s "$file" "$work/mutant.go"; then
		echo "$name: the edit no longer applies to $file" >&2
		exit 1
	fi
	printf '{"Replace":{"%s":"%s"}}' "$PWD/$file" "$work/mutant.go" >"$work/overlay.json"
	local flags="${GOFLAGS:-} -tags=failpoints -overlay=$work/overlay.json"
	GOFLAGS=$flags go build ./cmd/aggregator/... ./internal/... # a mutant that does not compile proves nothing
	GOFLAGS=$flags TEST_BROKER=kafka go test -count=1 -vet=off -failfast "${@:5}" >"$work/log" 2>&1 || true
	if ! grep -m1 -E "$complaint" "$work/log" | cut -c1-200 | sed "s/^ */without $name: /"; then
		cat "$work/log"
		echo "the tests did not notice that $name was removed" >&2
		exit 1
	fi
}

by_faults() { CHAOS_ONLY=$4 mutant "$1" "$2" "$3" 'WRONG|own records are damaged' -run 'TestOneNode/seed' ./test/chaos; }
by_test() { mutant "$1" "$2" "$3" "^--- FAIL: $5" -run "^$5\$" "./$4"; }
by_lost_tails() { by_test "$@" test/integration TestALogThatLosesItsTail; }

by_simulation() { SIMULATED_FAULTS=20000 mutant "$1 (simulated)" "$2" "$3" 'WRONG|own records are damaged' -run Simulated ./internal/tally; }

by_simulation "the barrier's hops for lookups" internal/pipeline/barrier.go 's/return 3 + 2\*depth/return 3/'
by_simulation "the barrier's wait for fills" internal/pipeline/barrier.go 's/b.Fills(c) || //'
by_simulation "the check of a late answer's key" internal/tally/lookup.go 's/place, asked := find(o.parts, answer); asked/held, place := o.section(answer.Section); len(held) > 0/'

by_faults "fencing" internal/aggregator/shard.go \
	's/s.pipeline.TransactionalID(s.number))/s.pipeline.TransactionalID(s.number)+fmt.Sprint(time.Now().UnixNano()))/' 'Zombie: frozen at commit-folded'
by_faults "the abort filter" internal/kafka/cursor.go 's/&& c.aborting\[batch.ProducerID\]:/\&\& false:/' 'SIGKILL at a random time'
by_faults "the stored positions" internal/aggregator/restore.go 's/var replayed int64/checkpoint.Positions = nil; &/' 'SIGKILL of every'

mutant "the barrier's wait for fan-outs" internal/pipeline/barrier.go 's/checkpoint.FansOut() && !b.OnlyForwards/false/' \
	WRONG -run 'TestOneNode/quiet' ./test/chaos

mutant "the fill's cursor" internal/tally/fill.go 's/return !t.Filling || bytes.Compare(id, t.From) < 0/return !t.Filling || t.From != nil/' \
	'WRONG|own records are damaged' -run 'TestOneNode/tallies' ./test/chaos
mutant "the wait for a fill's end" internal/aggregator/amendments.go 's/_, err = p.AwaitCaughtUp(ctx, ends, m.Log)/_ = ends/' \
	'WRONG.*called whole' -run 'TestOneNode/tallies' ./test/chaos

by_lost_tails "leader epochs and stamps" internal/kafka/fetch.go 's/p.LastFetchedEpoch = c.epoch/p.LastFetchedEpoch = -1/; s/c.doubted && c.replaced(p)/& \&\& false/'
by_lost_tails "the checkpoint's digest" internal/aggregator/restore.go 's/\*checkpoint.Digest != digest {/false {/'
by_test "the shuffle's receipts" internal/tally/relay.go '/f.forward(int32(home), nil, AppendReceipt/d' internal/tally TestLostOrRepeatedForwardsAreNoticed
by_lost_tails "the check after an election" internal/aggregator/shard.go 's/(written...) == elections {/(written...) >= elections {/'
by_lost_tails "the check of a manifest's offsets" internal/results/files/write.go 's/\[p.Index\] <= end)/[p.Index] <= end+1<<40)/'
by_test "the check of a writer's generation" internal/results/view/view.go 's/p.CheckCurrent(ctx); err != nil/error(nil); err != nil/; s/^\treturn p.Client.Offsets(ctx, kafka.HighWatermark, v.partitions(p))/\treturn nil, nil/' \
	test/integration TestAnAggregatorFrozenAcrossAResetLeavesTheNewFilesAlone
by_test "the view's check for missed tombstones" internal/follow/gaps.go 's/case f.caughtUp && .*:/default:/' \
	test/integration TestAViewThatMissedTombstonesKeepsNoErasedOrder
by_test "a shard's wait for its backup" internal/aggregator/step.go 's/|| !s.seeding() {/|| true {/' \
	test/integration TestInputWaitsForAllOfALargeBackup
by_test "the wait for a quota" internal/kafka/throttle.go 's/millis, after := r.Throttle(); after {/millis, after := r.Throttle(); after \&\& false {/' \
	test/security TestAQuotaOnlySlowsTheCommands
