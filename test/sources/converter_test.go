package sources

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/ordertally/ordertally/internal/testkit/checkout"
)

// The schemas are those of api/connect, and the values are what an aggregator has written.
func TestLiveJSONConverterReadsTheResults(t *testing.T) {
	live(t)
	p := newPipeline(t)
	p.upstream(1, typed(`1|{"orderId":"1","total":"12345678901234567890.01","paid":"1234","address":"上海","createdAt":"2024-03-01T12:00:00Z"}`),
		typed(`1|{"orderId":"1","goodsId":"tea","cost":"0.10","currency":"EUR"}`))
	p.run(1, "--until-caught-up", "--daily", "UTC").Expect(exitDone)

	args := []string{"-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-cp", checkout.Path(t, ".cache/kafka/libs/*"), checkout.Path(t, "test/sources/testdata/Convert.java")}
	for _, result := range []string{"max-cost", "address-totals", "daily-totals"} {
		values := p.Read(p.prefix + "." + result)
		if len(values) == 0 {
			t.Fatalf("%s is empty", result)
		}
		args = append(args, checkout.Path(t, "api/connect/"+result+".json"), p.write(result, string(values[len(values)-1].Value)+"\n\n"))
	}
	p.Producer().Send(p.orders, typed(`2|{"orderId":"2","total":"5","currency":"EUR","address":"上海"}`))
	p.run(1, "--until-caught-up").Expect(exitDone)
	totals := p.Read(p.prefix + ".address-totals")
	args = append(args, checkout.Path(t, "api/connect/address-totals.json"), p.write("mixed", string(totals[len(totals)-1].Value)))

	var stderr strings.Builder
	java := exec.CommandContext(t.Context(), "java", args...)
	java.Dir, java.Stderr = p.Dir, &stderr
	got, err := java.Output()
	const want = `Struct{orderId=1,goodsId=tea,cost=0.1,currency=EUR}
null
Struct{address=上海,total=12345678901234567890.01,orders=1,paid=1234,refund=0}
null
Struct{day=2024-03-01,currency=,address=上海,total=12345678901234567890.01,orders=1,paid=1234,refund=0}
null
Struct{address=上海,orders=2,currencies=[Struct{currency=,total=12345678901234567890.01,orders=1,paid=1234,refund=0}, ` +
		`Struct{currency=EUR,total=5,orders=1,paid=0,refund=0}]}
`
	if err != nil || string(got) != want {
		t.Errorf("the converter gave %v and\n%s\n%s", err, got, &stderr)
	}
}
