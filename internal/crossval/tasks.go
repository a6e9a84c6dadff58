package crossval

import (
	"context"
	"sync"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
)

// scoring is the stage that follows a search.
const scoring = "Scoring"

// spread runs tasks side by side, giving each its share of the machine and of the progress bar.
func spread[R any](ctx context.Context, p *problem.Problem, o Options, tasks int, do func(ctx context.Context, task int, machine search.Options) (R, error)) ([]R, error) {
	workers := min(max(o.Workers, 1), tasks)
	bar := &progress{reporter: o.Machine.Reporter, done: make([]float64, tasks), running: make([]bool, tasks)}
	return run.Spread(ctx, o.Machine.Checkpoint, "crossval", 0, tasks, workers, func(ctx context.Context, task int) (R, error) {
		machine := search.Options{
			Seed: o.Seed, Engine: p.Engine(o.Machine.Engine), Checkpoint: o.Machine.Checkpoint,
			SpareMemory: o.Machine.SpareMemory / int64(workers), Reporter: taskReporter{progress: bar, task: task},
		}
		machine.Engine.Threads = max(machine.Engine.Threads/workers, 1)
		defer bar.show(task, 1)
		return do(ctx, task, machine)
	})
}

// progress adds up that of all the tasks.
type progress struct {
	reporter run.Reporter
	mutex    sync.Mutex
	done     []float64
	running  []bool
}

func (p *progress) show(task int, done float64) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.done[task], p.running[task] = max(p.done[task], done), true
	for earlier := range task { // those that never ran were found in the checkpoint
		if !p.running[earlier] {
			p.done[earlier] = 1
		}
	}
	p.reporter.Progress("Cross-validating", floats.Sum(p.done)/float64(len(p.done)), "")
}

// taskReporter counts a task's search as its first half, and scoring as the second.
type taskReporter struct {
	run.Silent
	progress *progress
	task     int
}

func (r taskReporter) Progress(stage string, done float64, _ string) {
	if stage == scoring {
		done++
	}
	r.progress.show(r.task, done/2)
}
