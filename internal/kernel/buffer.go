package kernel

import "unsafe"

// Alignment is the size of a cache line, at which every allocated buffer starts.
const Alignment = 64

// Buffer points at the first element of a flat array of float32 or float64.
type Buffer struct{ start unsafe.Pointer }

// Offset returns the buffer that starts this many bytes further on.
func (b Buffer) Offset(bytes int) Buffer { return Buffer{unsafe.Add(b.start, bytes)} }

// IsNil reports whether b is the zero Buffer.
func (b Buffer) IsNil() bool { return b.start == nil }

// Allocate returns a zeroed buffer, which the garbage collector owns.
func Allocate(bytes int) Buffer {
	raw := unsafe.Pointer(&make([]byte, bytes+2*Alignment)[0])
	return Buffer{unsafe.Add(raw, -uintptr(raw)%Alignment)}
}

// At returns the address of element i.
func (p Precision) At(b Buffer, i int) Buffer { return b.Offset(i * int(p)) }

// Get returns element i.
func (p Precision) Get(b Buffer, i int) float64 {
	if p == Single {
		return float64(*(*float32)(p.At(b, i).start))
	}
	return *(*float64)(p.At(b, i).start)
}

// Put stores element i.
func (p Precision) Put(b Buffer, i int, x float64) {
	if p == Single {
		*(*float32)(p.At(b, i).start) = float32(x)
	} else {
		*(*float64)(p.At(b, i).start) = x
	}
}

// Exponent returns element i of a row of exponents.
func (p Precision) Exponent(b Buffer, i int) int { return int(*(*int32)(p.At(b, i).start)) }

// PutExponent stores element i of a row of exponents.
func (p Precision) PutExponent(b Buffer, i, e int) {
	p.Put(b, i, 0)
	*(*int32)(p.At(b, i).start) = int32(e)
}
