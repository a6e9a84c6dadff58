package textio

import (
	"fmt"
	"runtime/debug"
)

// MaxBytes is the most text that one file may hold, after decompression.
const MaxBytes int64 = 4 << 30

// leastLimit is always allowed: below it, the analysis can say better what it needs.
const leastLimit = 16 << 20

// Limit lowers MaxBytes to what the process's memory limit leaves room for: text
// from a pipe is held twice for a moment, and any is held again once it is parsed.
func Limit() int64 {
	return min(MaxBytes, max(debug.SetMemoryLimit(-1)/3, leastLimit))
}

// Quota is the most of something that a file may hold.
type Quota struct {
	Most    int
	lowered bool
}

// NewQuota lowers a stated limit to what the process's memory limit has room for, at that many bytes each.
func NewQuota(stated int, bytesEach int64) Quota {
	most := int(min(int64(stated), max(debug.SetMemoryLimit(-1), 3*leastLimit)/bytesEach))
	return Quota{most, most < stated}
}

// Exceeded words having more of those things than q allows.
func (q Quota) Exceeded(things string) string {
	if q.lowered {
		return fmt.Sprintf("more than %d %s, which is the limit with the memory allowed", q.Most, things)
	}
	return fmt.Sprintf("more than %d %s, which is the limit", q.Most, things)
}

// pastLimit words an amount of text that is more than Limit.
func pastLimit() string {
	if Limit() < MaxBytes {
		return fmt.Sprintf("more than %d MB of text, which is the limit with the memory allowed; allow three times its size", Limit()/1e6)
	}
	return fmt.Sprintf("more than %d GiB of text, which is the limit", MaxBytes>>30)
}
