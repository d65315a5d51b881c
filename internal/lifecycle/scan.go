package lifecycle

// Scan is a pass over all of a shard's rows, a part in each step. It deletes the rows that a cut has removed, and counts
// those that a snapshot leaves out. Its members are the fold's, and say where it goes on.
type Scan struct {
	Table int    `json:"table,omitempty"`
	From  []byte `json:"from,omitempty"`
}

func (s *State) beginScan() {
	s.Scan = &Scan{}
	for _, c := range s.Cuts {
		c.Left = 0
	}
}

// Count is told of each live row that the scan passes, and that has not been removed.
func (s *State) Count(topic string, row *Position) {
	for _, c := range s.Cuts {
		if c.Stage == counting && c.Topic == topic && row.removedBy(&c.Position) {
			c.Left++
		}
	}
}

// EndScan says that the scan has passed every row.
func (s *State) EndScan() {
	s.Scan = nil
	for _, c := range s.Cuts {
		if c.Stage == counting {
			c.Stage = deciding
			s.report(c, nil, new(c.Left))
		}
	}
}
