package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ordertally/ordertally/internal/pipeline"
)

type command struct {
	Kafka
	Names
	Topics
	result error
}

func (c *command) Run(_ context.Context, log *slog.Logger) error {
	client, err := c.Client()
	if err != nil {
		return err
	}
	client.Close()
	log.Info("running")
	return c.result
}

func try(ctx context.Context, result error, args string) (c command, status int, stderr string) {
	grammar := struct {
		Do command `cmd:"" default:"withargs"`
	}{command{result: result}}
	var out strings.Builder
	status = run(ctx, "tool", "", &grammar, strings.Fields(args), &out)
	return grammar.Do, status, out.String()
}

func TestErrorsDecideTheStatusAndTheMessage(t *testing.T) {
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		err    error
		status int
		stderr string
	}{
		{nil, 0, ""},
		{errors.New("disk full"), 1, "tool: disk full\n"},
		{context.Canceled, 1, "tool: interrupted before the work was done\n"},
		{Usagef("give %d files", 2), 2, "tool: give 2 files\nRun `tool --help` for usage.\n"},
		{fmt.Errorf("wrapped: %w", ErrRejected), 3, ""},
	} {
		if _, status, stderr := try(interrupted, c.err, ""); status != c.status || stderr != c.stderr {
			t.Errorf("%v: status %d and %q, want %d and %q", c.err, status, stderr, c.status, c.stderr)
		}
	}
}

func TestBadFlagIsNamedAsWrongUsage(t *testing.T) {
	for _, arg := range []string{
		"--unknown", "--partitions=0", "--replication=40000", "--retention=soon", "--retention=0s", "--retention=-1d",
		"--retention=999999d", "--prefix=a/b", "--orders-topic=ordertally.max-cost", "--brokers=kafka", "--brokers=",
		"--brokers=kafka:port", "--timeout=0s", "--log-level=loud", "--log-format=xml",
	} {
		flag, _, _ := strings.Cut(arg, "=")
		if _, status, stderr := try(t.Context(), nil, arg); status != 2 || !strings.Contains(stderr, flag) {
			t.Errorf("%s: status %d and %q", arg, status, stderr)
		}
	}
}

func TestFlagsComeFromDefaultsThenEnvironmentThenArguments(t *testing.T) {
	c, _, _ := try(t.Context(), nil, "")
	if c.Options() != (pipeline.TopicOptions{}) || !reflect.DeepEqual(c.Names.Names(), pipeline.Names{Prefix: pipeline.DefaultPrefix}) {
		t.Errorf("defaults: %+v", c)
	}
	t.Setenv("ORDERTALLY_RETENTION", "30d")
	t.Setenv("ORDERTALLY_PARTITIONS", "5")
	t.Setenv("ORDERTALLY_ORDERS_TOPIC", "shop")
	t.Setenv("ORDERTALLY_LOG_LEVEL", "info")
	t.Setenv("ORDERTALLY_VERSION", "1.2") // an image tag, say, and not the flag
	c, _, stderr := try(t.Context(), nil, "--partitions 3 --log-format json")
	if c.Options() != (pipeline.TopicOptions{Partitions: 3, Retention: 720 * time.Hour}) || c.OrdersTopic != "shop" {
		t.Errorf("got %+v", c)
	}
	if !strings.Contains(stderr, `"msg":"running"`) {
		t.Errorf("the log is %q", stderr)
	}
}

func TestCPUProfileIsLeftWhateverTheOutcome(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("ORDERTALLY_CPU_PROFILE", dir)
	if _, status, stderr := try(t.Context(), ErrRejected, ""); status != exitRejected {
		t.Fatalf("status %d and %q", status, stderr)
	}
	files, _ := filepath.Glob(filepath.Join(dir, "tool-*.pprof"))
	if len(files) != 1 {
		t.Fatalf("the profiles are %v", files)
	}
	if info, err := os.Stat(files[0]); err != nil || info.Size() == 0 {
		t.Errorf("the profile is empty: %v", err)
	}
	t.Setenv("ORDERTALLY_CPU_PROFILE", filepath.Join(dir, "missing"))
	if _, status, stderr := try(t.Context(), nil, "--log-level info"); status != exitFailed || !strings.Contains(stderr, "--cpu-profile") || strings.Contains(stderr, "running") {
		t.Errorf("without the folder: status %d and %q", status, stderr)
	}
}
