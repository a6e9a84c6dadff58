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
	results := make([]R, max(to-from, 0))
	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	obtain := func(task int) error {
		key := name + taskSeparator + strconv.Itoa(task)
		if c.Load(key, &results[task-from]) {
			return nil
		}
		result, err := do(working, task)
		if err != nil || working.Err() != nil {
			return err
		}
		results[task-from] = result
		return c.Store(key, &result)
	}
	var taken atomic.Int64
	work := func() {
		err := Guard(func() error {
			for working.Err() == nil {
				task := from + int(taken.Add(1)) - 1
				if task >= to {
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
