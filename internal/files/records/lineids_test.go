package records

import "testing"

func TestAStreamThatForgetsItsLinesRepeatsNoID(t *testing.T) {
	p := newBatch(&settings{}).newPass(nil)
	p.streaming = true
	first, second := p.lineID("a"), p.lineID("a")
	for i := range uint64(streamedIDs) {
		p.lines.seen[identity{i}] = 1
	}
	third := p.lineID("a")
	if first == second || third == first || third == second || len(p.lines.seen) != 1 {
		t.Errorf("the ids are %s, %s and %s, and %d lines are remembered", first, second, third, len(p.lines.seen))
	}
}
