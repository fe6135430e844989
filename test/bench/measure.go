package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// usage is what a reader has cost its own process.
type usage struct {
	cpu     time.Duration
	peakMiB int
}

type measurement struct {
	usage
	wall                time.Duration
	requests, converted int64
}

// measure prints the run of a reader whose wall time is the median.
func (b *bench) measure(ctx context.Context, name string, runs int, read func() (usage, error)) error {
	var all []measurement
	for range runs {
		requests, err := b.requests(ctx)
		if err != nil {
			return err
		}
		converted, start := b.converted.Load(), time.Now()
		var m measurement
		if m.usage, err = read(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		m.wall, m.converted = time.Since(start), b.converted.Load()-converted
		if m.requests, err = b.requests(ctx); err != nil {
			return err
		}
		m.requests -= requests
		all = append(all, m)
	}
	slices.SortFunc(all, func(x, y measurement) int { return cmp.Compare(x.wall, y.wall) })
	m, own := all[len(all)/2], " | "
	if m.peakMiB > 0 {
		own = fmt.Sprintf("%.2f s | %d MiB", m.cpu.Seconds(), m.peakMiB)
	}
	fmt.Printf("| %s | %.2f s | %s | %d | %d |\n", name, m.wall.Seconds(), own, m.requests, m.converted)
	return nil
}

var readCounts = regexp.MustCompile(`(?m)^apiserver_request_total\{.*group="(?:apiextensions\.k8s\.io|[^"]*example\.com)".*verb="(?:GET|LIST)".*\} (\S+)$`)

// requests returns how many reads of CRDs and their objects the server has answered.
func (b *bench) requests(ctx context.Context) (int64, error) {
	metrics, err := b.env.Clientset.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	var total float64
	for _, match := range readCounts.FindAllSubmatch(metrics, -1) {
		n, _ := strconv.ParseFloat(string(match[1]), 64)
		total += n
	}
	return int64(total), err
}

// execute runs a program, and fails unless it exits with the wanted status.
func (b *bench) execute(ctx context.Context, want int, program string, args ...string) (usage, error) {
	cmd := exec.CommandContext(ctx, program, append(args, "--kubeconfig="+b.env.Kubeconfig)...)
	var stderr bytes.Buffer
	head := &headWriter{}
	cmd.Stdout, cmd.Stderr = head, &stderr
	if err := cmd.Start(); err != nil {
		return usage{}, err
	}
	// The peak that wait reports would include this program's own.
	done, peak := make(chan struct{}), make(chan int)
	go func() {
		highest := 0
		for tick := time.Tick(10 * time.Millisecond); ; {
			select {
			case <-tick:
				highest = max(highest, memoryMiB(cmd.Process.Pid, "VmHWM"))
			case <-done:
				peak <- highest
				return
			}
		}
	}()
	_ = cmd.Wait() // The status is checked below.
	close(done)
	used := usage{cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), <-peak}
	if got := cmd.ProcessState.ExitCode(); got != want {
		return used, fmt.Errorf("exit status %d, want %d:\n%s%s", got, want, head.kept, &stderr)
	}
	return used, nil
}

// headWriter keeps the start of an output, for an error message.
type headWriter struct{ kept []byte }

func (w *headWriter) Write(p []byte) (int, error) {
	w.kept = append(w.kept, p[:min(len(p), 4096-len(w.kept))]...)
	return len(p), nil
}

// memoryMiB returns a field of a process's status, or 0 if it has ended.
func memoryMiB(pid int, field string) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := bytes.Cut(status, []byte(field+":"))
	var kiB int
	_, _ = fmt.Sscan(string(rest), &kiB)
	return kiB >> 10
}

// cpuTime returns the CPU time that a running process has used.
func cpuTime(pid int) time.Duration {
	const userTime, systemTime, tick = 11, 12, 10 * time.Millisecond
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	var total time.Duration
	for _, field := range []int{userTime, systemTime} {
		ticks, _ := strconv.Atoi(string(fields[field]))
		total += time.Duration(ticks) * tick
	}
	return total
}
