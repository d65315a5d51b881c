package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime/pprof"
)

// profiled calls work, and leaves a profile of its CPU in a new file of dir, unless that is blank.
func profiled(dir, name string, work func() error) (err error) {
	if dir == "" {
		return work()
	}
	file, err := os.CreateTemp(dir, name+"-*.pprof")
	if err != nil {
		return fmt.Errorf("--cpu-profile: %w", err)
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = work()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}
