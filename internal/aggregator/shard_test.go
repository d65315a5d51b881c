package aggregator

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestASlotKeepsItsMemoryOnlyWhileItIsInUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &shard{member: &member{slots: make(chan *workspace, 1)}}
		s.slots <- &workspace{deadBytes: 1}
		use := func() (held bool) {
			must(0, s.inSlot(t.Context(), func(w *workspace) error {
				time.Sleep(time.Minute)
				s.emptySlots()
				held = w.deadBytes != 0
				return nil
			}))
			return held
		}
		if !use() {
			t.Error("a slot was emptied during a step")
		}
		if s.emptySlots(); !use() {
			t.Error("a slot was emptied between two steps")
		}
		time.Sleep(time.Minute)
		if s.emptySlots(); use() {
			t.Error("an idle slot kept its memory")
		}
	})
}
