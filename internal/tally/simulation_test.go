package tally_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/inmemory"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/internal/testkit/cases"
	"github.com/ordertally/ordertally/internal/testkit/oracle"
	"github.com/ordertally/ordertally/internal/testkit/workload"
)

// The simulation runs the real fold, joins, fills and barrier over a model of Kafka's logs and transactions. The owners
// of the shards are a model of package aggregator's: they pause before each request, and any of them may then be frozen,
// killed or replaced. A seed decides every interleaving and every fault.

// shardLogs is one shard's partitions, and its transactional id.
type shardLogs struct {
	inputs               []partition // with the shuffle partition last
	changelog, positions partition
	epoch                int
	transaction          *transaction // the id's last
	disks                []*disk      // those that no owner holds
}

// disk is an owner's local store.
type disk struct {
	state  inmemory.State
	offset int64 // in the changelog
}

// owner is a process that believes that it holds a shard.
type owner struct {
	shard  int
	disk   *disk
	resume func() (struct{}, bool)
	kill   func()
	frozen int // for so many more ticks
}

type simulation struct {
	*database
	logs   []shardLogs
	owners []*owner
	faults int
	noise  int // how many messages have been sent that change no result
}

func (s *simulation) topic(input int) string { return append(slices.Clip(s.inputs), "shuffle")[input] }

// publish moves the database's changes to the input partitions.
func (s *simulation) publish() {
	for shard := range s.queues {
		for input, queue := range s.queues[shard][:s.shuffle()] {
			for _, q := range queue {
				s.logs[shard].inputs[input].add(nil, logged{Message: q.Message})
			}
			s.queues[shard][input] = nil
		}
	}
}

// fence initialises a shard's transactional id, and returns the new epoch.
func (s *simulation) fence(shard int) int {
	logs := &s.logs[shard]
	if logs.epoch++; logs.transaction != nil {
		logs.transaction.finish()
	}
	return logs.epoch
}

func (s *simulation) checkpoint(shard int) (c pipeline.Checkpoint) {
	positions := &s.logs[shard].positions
	for from := positions.stable() - 1; from >= 0; from-- {
		if records, _ := positions.read(from, 1); records != nil {
			if err := json.Unmarshal(records[0].Value, &c); err != nil {
				s.t.Fatal(err)
			}
			return c
		}
	}
	return pipeline.Checkpoint{Digest: new(tally.Digest)}
}

func (s *simulation) start(shard int) {
	o, logs := &owner{shard: shard, disk: &disk{state: inmemory.State{}}}, &s.logs[shard]
	if i := s.random.IntN(len(logs.disks) + 1); i < len(logs.disks) {
		o.disk = logs.disks[i]
		logs.disks = slices.Delete(logs.disks, i, i+1)
	}
	o.resume, o.kill = iter.Pull(func(yield func(struct{}) bool) {
		// An owner that has been replaced learns so from the group before it takes the shard again.
		for pause := func() bool { return yield(struct{}{}) }; s.latest(shard) == o && pause(); {
			s.serve(o, pause)
		}
	})
	s.owners = append(s.owners, o)
}

func (s *simulation) latest(shard int) *owner {
	for _, o := range slices.Backward(s.owners) {
		if o.shard == shard {
			return o
		}
	}
	return nil
}

func (s *simulation) end(o *owner) {
	o.kill()
	s.owners = slices.DeleteFunc(s.owners, func(other *owner) bool { return other == o })
	if s.logs[o.shard].disks = append(s.logs[o.shard].disks, o.disk); s.latest(o.shard) == nil {
		s.start(o.shard)
	}
}

// serve takes a shard, and steps until something fails. Pause returns false once the owner is killed.
func (s *simulation) serve(o *owner, pause func() bool) {
	epoch := s.fence(o.shard)
	if !pause() {
		return
	}
	features, plan, reader := s.features, s.plan, s.reader
	last := s.checkpoint(o.shard)
	if !pause() || !s.restore(o, &last, plan, epoch) {
		return
	}
	for pause() && (features.SameTallies(s.features) || s.random.IntN(8) > 0) {
		next, changes, err := s.foldStep(o, last, plan, reader)
		if errors.Is(err, tally.ErrAmended) || err != nil && s.logs[o.shard].epoch != epoch {
			return
		} else if err != nil {
			s.t.Fatal(err)
		} else if changes == nil {
			continue
		}
		if !s.commit(o, epoch, changes, next, pause) {
			return
		}
		o.disk.state.Apply(changes)
		last = next
	}
}

// restore brings the owner's disk up to a checkpoint, and reports whether the shard is still the owner's.
func (s *simulation) restore(o *owner, last *pipeline.Checkpoint, plan tally.Plan, epoch int) bool {
	var dropped tally.Digest
	last.Carried, dropped = last.WithoutDropped(plan)
	*last.Digest -= dropped
	for range 2 {
		o.disk.offset = s.logs[o.shard].changelog.replay(o.disk.state, o.disk.offset)
		var digest tally.Digest
		for id, table := range o.disk.state {
			if id >= tally.FirstOwnID && !slices.ContainsFunc(plan.Tallies, func(t tally.Tally) bool { return t.ID == id }) {
				clear(table)
			}
			for key, value := range table {
				digest += tally.DigestOf(id, []byte(key), value)
			}
		}
		if digest == *last.Digest {
			return true
		}
		*o.disk = disk{state: inmemory.State{}}
	}
	if s.logs[o.shard].epoch == epoch {
		s.t.Fatalf("WRONG: the changelog of shard %d does not hold what its checkpoint describes", o.shard)
	}
	return false
}

// foldStep reads a little of each partition. It returns no changes if there is nothing to commit.
func (s *simulation) foldStep(o *owner, last pipeline.Checkpoint, plan tally.Plan, reader *source.Reader) (next pipeline.Checkpoint, _ *tally.Changes, err error) {
	fold, positions := new(tally.Fold), kafka.Offsets{}
	for input := range s.logs[o.shard].inputs {
		at := kafka.Partition{Topic: s.topic(input), Index: int32(o.shard)}
		if last.Positions.Of(at) < s.logs[o.shard].inputs[input].stable() {
			positions[at] = last.Positions.Of(at)
		}
	}
	if len(positions) == 0 && !last.HasWork(plan) {
		return last, nil, nil
	}
	fold.Reset(tally.Config{Shard: int32(o.shard), Shards: int32(len(s.logs)), Plan: plan, Carried: last.Carried, Budget: s.budget})
	for _, input := range s.random.Perm(s.shuffle() + 1) {
		at := kafka.Partition{Topic: s.topic(input), Index: int32(o.shard)}
		var records []logged
		records, positions[at] = s.logs[o.shard].inputs[input].read(last.Positions.Of(at), s.random.IntN(2<<s.random.IntN(7)))
		for _, r := range records {
			if input == s.shuffle() {
				err = cmp.Or(err, fold.Shuffled(r.Key, r.Value))
				continue
			}
			read, refused := reader.Read(s.t.Context(), &tally.Origin{Input: input, Partition: at.Index, Key: r.Key, Value: r.Value}, time.Time{})
			err = cmp.Or(err, refused, fold.Take(read))
		}
	}
	changes, finishErr := fold.Finish(o.disk.state)
	if err = cmp.Or(err, finishErr); err != nil {
		return last, nil, err
	}
	return pipeline.Checkpoint{Positions: last.Positions.With(positions), Carried: last.After(changes), Digest: new(*last.Digest + changes.Digest)}, changes, nil
}

// commit writes a step, one partition at a time, and reports whether the owner knows that it was committed.
func (s *simulation) commit(o *owner, epoch int, changes *tally.Changes, next pipeline.Checkpoint, pause func() bool) bool {
	logs, t := &s.logs[o.shard], new(transaction)
	goesOn := func() bool { return pause() && logs.epoch == epoch }
	if !goesOn() {
		return false
	}
	logs.transaction = t
	changes.EachWrite(func(table *tally.Table, key, value []byte) {
		logs.changelog.add(t, logged{table: table.ID, Message: tally.Message{Key: key, Value: value}})
	})
	offset := logs.changelog.end()
	for home, w := range changes.Forwards() {
		if !goesOn() {
			return false
		}
		s.logs[home].inputs[s.shuffle()].add(t, logged{Message: w})
	}
	checkpoint, _ := json.Marshal(next) // strings and numbers always marshal
	logs.positions.add(t, logged{Message: tally.Message{Value: checkpoint}})
	if !goesOn() {
		return false
	}
	lostReply := s.random.IntN(30) == 0
	if lostReply {
		if s.faults++; s.random.IntN(2) == 0 {
			return false // it was the request that was lost
		}
	}
	t.decided, t.committed = true, true
	s.random.Shuffle(len(t.unmarked), func(i, j int) { t.unmarked[i], t.unmarked[j] = t.unmarked[j], t.unmarked[i] })
	for len(t.unmarked) > 0 {
		if t.mark(); lostReply || !pause() {
			return false
		}
	}
	o.disk.offset = offset
	return true
}

// tick lets one owner make one request, or makes a fault.
func (s *simulation) tick() {
	o := s.owners[s.random.IntN(len(s.owners))]
	fault := s.random.IntN(500)
	switch fault {
	case 0, 1:
		s.end(o)
	case 2:
		s.end(o)
		s.logs[o.shard].disks = nil
	case 3, 4: // the group gives the shard to another, and the owner does not know yet
		o.frozen = s.random.IntN(200)
		s.start(o.shard)
	case 5:
		o.frozen = s.random.IntN(200)
	case 6:
		s.fence(o.shard) // as when its transaction times out
	case 7:
		s.logs[o.shard].changelog.compact()
	default:
		if o.frozen--; o.frozen < 0 {
			if _, alive := o.resume(); !alive {
				s.end(o)
			}
		}
		return
	}
	s.faults++
}

// await ticks until done holds. With steady input the shuffle topic is never quiet, though no result changes.
func (s *simulation) await(steady bool, done func() bool) {
	for ticks := 0; !done(); ticks++ {
		if steady && s.random.IntN(25) == 0 {
			s.noise++
			s.set("extras", shopRow{ID: 1000 + s.noise%20, Parent: 1000 + s.noise, Kind: "fee"})
			s.publish()
		}
		if s.tick(); ticks > 1_000_000 {
			s.t.Fatal("WRONG: the pipeline never catches up")
		}
	}
}

func (s *simulation) ends(inputs ...int) kafka.Offsets {
	ends := kafka.Offsets{}
	for shard := range s.logs {
		for _, input := range inputs {
			ends[kafka.Partition{Topic: s.topic(input), Index: int32(shard)}] = s.logs[shard].inputs[input].end()
		}
	}
	return ends
}

// expect runs the barrier while the faults go on. The result topics must then equal the naive join.
func (s *simulation) expect(steady bool) {
	p := &pipeline.Pipeline{Shards: int32(len(s.logs)), Features: s.features}
	p.Tallies = slices.Clone(p.Tallies)
	for i := range p.Tallies {
		p.Tallies[i].Filling = true
	}
	b, checkpoints := pipeline.Barrier{Pipeline: p, Ends: s.ends(s.random.Perm(s.shuffle())...)}, make([]pipeline.Checkpoint, p.Shards)
	for shard := range checkpoints {
		checkpoints[shard] = s.checkpoint(shard)
	}
	s.await(steady, func() bool {
		if s.random.IntN(5) > 0 {
			return false
		}
		shard := s.random.IntN(len(checkpoints)) // the others' may be out of date
		checkpoints[shard] = s.checkpoint(shard)
		need, err := b.Next(checkpoints)
		if err != nil {
			s.t.Fatal("WRONG:", err)
		} else if need == pipeline.ShuffleEnds {
			b.Ends = s.ends(s.shuffle())
		}
		return need == pipeline.Nothing
	})
	for shard := range s.logs {
		changelog := &s.logs[shard].changelog
		end := changelog.end()
		s.await(steady, func() bool { return changelog.stable() >= end })
		s.states[shard] = inmemory.State{}
		changelog.replay(s.states[shard], 0)
	}
	want, rows := oracle.New(), cases.Results{}
	want.AddOrders(s.joined()...)
	for _, d := range s.features.Tallies {
		rows[d.Name] = s.asStore().naive(d)
	}
	if err := errors.Join(oracle.Diff(s.stored(), want.Results()), cases.Diff(s.resultRows(), rows)); err != nil {
		s.t.Fatal("WRONG:", err)
	}
}

// simulate returns how many faults the run has had.
func simulate(t *testing.T, seed uint64) int {
	s := &simulation{database: newShop(t, seed, withSource(shopSource))}
	for range s.states {
		s.logs = append(s.logs, shardLogs{inputs: make([]partition, s.shuffle()+1)})
	}
	for shard := range s.logs {
		s.start(shard)
	}
	defer func() {
		for _, o := range s.owners {
			o.kill()
		}
	}()
	for round := range 8 {
		for range s.random.IntN(2 << s.random.IntN(9)) {
			if s.change(); s.random.IntN(60) == 0 {
				s.toggle(shopTallies[s.random.IntN(len(shopTallies))])
			}
			s.publish()
			for range s.random.IntN(1 + int(seed%3)*10) {
				s.tick()
			}
		}
		s.expect(round%2 == 1)
	}
	return s.faults
}

// SIMULATED_FAULTS asks for a longer run.
func TestTheProtocolIsExactUnderSimulatedFaults(t *testing.T) {
	wanted, _ := strconv.Atoi(cmp.Or(os.Getenv("SIMULATED_FAULTS"), "2000"))
	faults, first := 0, workload.Seed(t, 1)
	seed := first
	for ; faults < wanted && !t.Failed(); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { faults += simulate(t, seed) })
	}
	t.Logf("%d faults in %d runs", faults, seed-first)
}
