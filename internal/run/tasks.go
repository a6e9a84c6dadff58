package run

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
)

// taskSeparator joins the name of a list of tasks to a task's number.
const taskSeparator = "#"

// Tasks runs tasks from..to-1 on up to workers goroutines and returns their
// results in order. It skips tasks whose results the checkpoint has, and stores
// the new ones. It stops at the first error or panic, or when ctx is cancelled;
// a task that ends after that may have been cut short, so it is not stored.
func Tasks[R any](ctx context.Context, c *Checkpoint, name string, from, to, workers int, do func(ctx context.Context, task int) (R, error)) ([]R, error) {
	return runTasks(ctx, c, func(i int) string { return taskName(name, from+i) }, max(to-from, 0), workers,
		func(ctx context.Context, i int) (R, error) { return do(ctx, from+i) })
}

func taskName(list string, task int) string { return list + taskSeparator + strconv.Itoa(task) }

func runTasks[R any](ctx context.Context, c *Checkpoint, keyOf func(task int) string, count, workers int, do func(ctx context.Context, task int) (R, error)) ([]R, error) {
	results := make([]R, count)
	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	obtain := func(task int) error {
		key := keyOf(task)
		if c.Load(key, &results[task]) {
			return nil
		}
		result, err := do(working, task)
		if err != nil || working.Err() != nil {
			return err
		}
		results[task] = result
		return c.Store(key, &result)
	}
	var taken atomic.Int64
	work := func() {
		err := Guard(func() error {
			for working.Err() == nil {
				task := int(taken.Add(1)) - 1
				if task >= count {
					break
				}
				if err := obtain(task); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			stop(err)
		}
	}
	var others sync.WaitGroup
	for range min(workers, len(results)) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()

	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := context.Cause(working); err != nil {
		return nil, err
	}
	return results, nil
}
