// Package broker runs the embedded development broker: one node of franz-go's kfake.
package broker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"
)

// Options configures a broker. With neither Data nor Temporary, all records stay in memory.
type Options struct {
	// Listen is host:port. Port 0 takes a free port, and the default is one on 127.0.0.1. The address is also what
	// clients are told to connect to, so a wildcard is refused.
	Listen string

	// NoPort takes connections only from Dial, in place of Listen.
	NoPort bool

	// Data is a folder that keeps the topics between runs. It must be new, empty or an earlier broker's.
	Data string

	// Temporary keeps the records in a folder that Close removes. It cannot go with Data.
	Temporary bool

	// Keep, if set, has Close leave a temporary folder that a client has produced to, as one that Data can open. It is
	// called with the folder once that is so.
	Keep func(dir string)

	// Log takes warnings. The default drops them.
	Log *slog.Logger

	// Recover is called after an unclean stop, with a broker that nobody else knows of. kfake
	// mishandles the transactions of a killed process, so Recover must rebuild whatever was written in them.
	// Without it the broker starts with a warning, and the folder stays marked for a later start.
	Recover func(ctx context.Context, b Endpoint) error
}

// Endpoint is how this process reaches a broker.
type Endpoint interface {
	Addr() string
	Dial(ctx context.Context, network, address string) (net.Conn, error)
}

// Broker is a running broker.
type Broker struct {
	*node
	folder *folder // nil without Data
	close  func() error
}

// Start returns a broker that accepts connections. The context bounds only the start.
func Start(ctx context.Context, opts Options) (*Broker, error) {
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	b, err := start(ctx, opts)
	if err != nil {
		return nil, fmt.Errorf("start the embedded broker: %w", err)
	}
	b.close = sync.OnceValue(b.close)
	return b, nil
}

// Failed ends when the broker fails, as on a full disk. It then answers no request, and must be closed.
func (b *Broker) Failed() context.Context { return b.log.failed }

// Sync makes what has been acknowledged outlast a power cut. It needs Data.
func (b *Broker) Sync() error { return b.folder.syncLogs() }

// Close stops the broker, and returns its failure if it had one. It may be called more than once.
func (b *Broker) Close() error {
	err := b.close()
	switch {
	case err == nil:
		return nil
	case b.folder != nil:
		return fmt.Errorf("the embedded broker failed: %w: once that is mended, the next start rebuilds the results from the input", err)
	}
	return fmt.Errorf("the embedded broker failed: %w", err)
}

func start(ctx context.Context, opts Options) (*Broker, error) {
	if opts.Data != "" && opts.Temporary {
		return nil, errors.New("a data folder cannot be temporary")
	}
	addr, err := resolve(opts.Listen)
	if err != nil {
		return nil, err
	}
	if opts.NoPort {
		addr = string(inProcess)
	}
	switch {
	case opts.Data != "":
		return startPersistent(ctx, addr, opts)
	case opts.Temporary:
		return startTemporary(ctx, addr, opts)
	}
	l, err := listen(ctx, addr)
	if err != nil {
		return nil, err
	}
	n, err := startNode(l, "", opts.Log)
	if err != nil {
		return nil, err
	}
	return &Broker{node: n, close: n.close}, nil
}

func startTemporary(ctx context.Context, addr string, opts Options) (*Broker, error) {
	l, err := listen(ctx, addr)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "ordertally-broker-")
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	f := &folder{dir: dir}
	if opts.Keep != nil { // so that it opens after a kill too
		if err := errors.Join(f.writeVersion(), f.mark()); err != nil {
			return nil, errors.Join(err, l.Close(), os.RemoveAll(dir))
		}
	}
	logs := f.path(logsName)
	n, err := startNode(l, logs, opts.Log)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	told := make(chan struct{})
	untold := context.AfterFunc(n.written, func() {
		defer close(told)
		if opts.Keep != nil {
			opts.Keep(dir)
		}
	})
	return &Broker{node: n, close: func() error {
		n.closing.Store(true) // or a record could be acknowledged after the folder's fate is settled
		if !untold() && opts.Keep != nil {
			<-told
			if err := n.close(); err != nil {
				return err
			}
			return f.unmark()
		}
		failure := context.Cause(n.log.failed)
		// kfake syncs a snapshot of every partition as it closes, and has no option against that. It gives up at
		// once if a plain file stands where its folder was. Should this step fail, closing is only slower.
		n.log.muted.Store(true)
		if os.Rename(logs, logs+".old") == nil {
			_ = os.WriteFile(logs, nil, 0o600)
		}
		_ = n.close() // it reports only that the logs were not saved
		return errors.Join(failure, os.RemoveAll(dir))
	}}, nil
}

func startPersistent(ctx context.Context, addr string, opts Options) (_ *Broker, err error) {
	f, err := openFolder(opts.Data)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, f.lock.Unlock())
		}
	}()
	unclean, err := f.marked()
	if err != nil {
		return nil, err
	}
	if unclean {
		if err := f.forgetSessions(); err != nil {
			return nil, err
		}
	}
	if unclean && opts.Recover != nil {
		opts.Log.Warn("the broker did not stop cleanly: rebuilding the results from the input topics", "data", opts.Data)
		if err := recoverFolder(ctx, f, opts); err != nil {
			return nil, fmt.Errorf("recover %s after an unclean stop: %w", opts.Data, err)
		}
		unclean = false
	}
	if unclean {
		opts.Log.Warn("the broker did not stop cleanly: records written in transactions may be wrong", "data", opts.Data)
	}

	// Listening comes first, so that a busy port does not count as an unclean stop.
	l, err := listen(ctx, addr)
	if err != nil {
		return nil, err
	}
	if err := f.mark(); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	n, err := startNode(l, f.path(logsName), opts.Log)
	if err != nil {
		return nil, err
	}
	return &Broker{node: n, folder: f, close: func() error {
		err := n.close()
		if err == nil && !unclean {
			err = f.unmark()
		}
		return errors.Join(err, f.lock.Unlock())
	}}, nil
}

func recoverFolder(ctx context.Context, f *folder, opts Options) error {
	addr := privateAddr
	if opts.NoPort {
		addr = string(inProcess)
	}
	l, err := listen(ctx, addr)
	if err != nil {
		return err
	}
	n, err := startNode(l, f.path(logsName), opts.Log)
	if err != nil {
		return err
	}
	if err := errors.Join(opts.Recover(ctx, n), n.close()); err != nil {
		return err
	}
	return f.unmark()
}
