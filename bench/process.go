//go:build linux

package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/ordertally/ordertally/internal/testkit/child"
)

// usage is what one run cost.
type usage struct {
	wall, cpu float64 // seconds
	memory    float64 // the peak resident size in MiB, or 0 if it was not measured
}

// process is a contender. It is read from /proc, because the peak that wait4 reports includes this process's own.
type process struct {
	*child.Process
	cmd   *exec.Cmd
	began time.Time
}

var (
	started  []*child.Process
	profiles = flag.String("cpu-profile", "", "a folder in which our commands leave their profiles")
)

func killAll() {
	for _, p := range started {
		p.Kill()
	}
}

// settle keeps the work of checking one run out of the next.
func settle() {
	debug.FreeOSMemory()
	syscall.Sync()
}

func start(name string, args ...string) process {
	settle()
	p := process{cmd: exec.Command(name, args...), began: time.Now()}
	p.cmd.Env = append(child.Environ(), "ORDERTALLY_CPU_PROFILE="+*profiles)
	p.Process = must(child.Start(p.cmd))
	started = append(started, p.Process)
	return p
}

func startJava(class, heap string, args ...string) process {
	return start("java", slices.Concat(strings.Fields(heap), []string{
		"-XX:+UseParallelGC", "--add-opens=java.base/java.util=ALL-UNNAMED", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
		"-cp", ".cache/peers/classes:.cache/peers/libs/*", "peers." + class,
	}, args)...)
}

// finish waits for the process to end well, and returns what all of it cost.
func (p process) finish() (u usage) {
	for !p.Exited() {
		u.memory = max(u.memory, peakMemory(p.Pid()))
		time.Sleep(10 * time.Millisecond)
	}
	if must(p.Wait()) != 0 {
		panic(p.Report())
	}
	u.wall, u.cpu = p.Elapsed().Seconds(), (p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()).Seconds()
	return u
}

// soFar returns what a running process has cost.
func (p process) soFar() usage {
	if p.Exited() {
		panic(p.Report())
	}
	return usage{time.Since(p.began).Seconds(), cpuTime(p.Pid()), peakMemory(p.Pid())}
}

func (u usage) since(before usage) usage {
	return usage{u.wall - before.wall, u.cpu - before.cpu, u.memory}
}

// await returns the cost so far once the process has printed a word so many times.
func (p process) await(word string, times int) usage {
	for ; ; time.Sleep(10 * time.Millisecond) {
		if u := p.soFar(); strings.Count(p.Stdout()+p.Stderr(), word) >= times {
			return u
		}
	}
}

func (p process) stop() {
	check(p.Signal(syscall.SIGTERM))
	must(p.Wait())
}

func cpuTime(pid int) float64 {
	const ticksPerSecond = 100
	_, stat, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)))), ") ")
	fields := strings.Fields(stat)
	return (must(strconv.ParseFloat(fields[11], 64)) + must(strconv.ParseFloat(fields[12], 64))) / ticksPerSecond
}

func peakMemory(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // it may just have ended
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, _ = fmt.Sscan(rest, &kib)
	return kib / 1024
}

// inProcess measures a peer that is a Go library.
func inProcess(run func()) usage {
	settle()
	began, cpu := time.Now(), cpuTime(os.Getpid())
	run()
	return usage{wall: time.Since(began).Seconds(), cpu: cpuTime(os.Getpid()) - cpu}
}
