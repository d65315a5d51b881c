package publish

import "github.com/ordertally/ordertally/internal/pipeline"

// ForeignError says that nothing was written to a topic, because it is another system's.
type ForeignError struct {
	Topic string
	// naming is how the writer could be given the topic's name. It is blank if the topic has a source, and is never written to.
	naming string
}

func (e *ForeignError) Error() string {
	if e.naming != "" {
		return "the pipeline has adopted topic " + e.Topic + ", whose other readers would get these records and deletes too: " +
			"to write to it all the same, name it with " + e.naming
	}
	return "topic " + e.Topic + " has a --source, so it is another system's and ordertally never writes to it: make the change in that system"
}

// Foreign returns a *ForeignError for each input that the publisher must not write to: one that has a source, or an
// adopted one whose name it knows only from the pipeline's settings.
func (p *Publisher) Foreign(in pipeline.Inputs) (orders, items error) {
	check := func(topic, given, naming string, hasSource bool) error {
		switch {
		case hasSource:
			return &ForeignError{Topic: topic}
		case topic != given:
			return &ForeignError{Topic: topic, naming: naming}
		}
		return nil
	}
	return check(in.Orders.Name, p.names.OrdersTopic(), "--orders-topic (in Go, Config.OrdersTopic)", in.Foreign.Orders),
		check(in.Items.Name, p.names.ItemsTopic(), "--items-topic (in Go, Config.ItemsTopic)", in.Foreign.Items)
}
