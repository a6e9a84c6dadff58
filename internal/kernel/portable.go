package kernel

import (
	"math"
	"unsafe"
)

const (
	portableLanes = 8
	maxStates     = 32
)

// portable is the plain Go form of every kernel in a Set.
type portable[T float32 | float64] struct {
	Precision
	states, lanes, codeBlocks int
	// A category whose exponent is this far below a site's largest counts as 0.
	negligible    int
	floor, tiny   float64 // the least transition probability and site likelihood
	leastExponent int     // what a product of 0 is rescaled by
}

func portableSet(p Precision, states, codes, lanes int) *Set {
	s := &Set{Precision: p, States: states, Lanes: lanes, Codes: codes}
	if p == Single {
		(&portable[float32]{negligible: 64, floor: 0x1p-40, tiny: 1e-37, leastExponent: -127}).fill(s)
	} else {
		(&portable[float64]{negligible: 900, tiny: 1e-300, leastExponent: -1023}).fill(s)
	}
	return s
}

func (k *portable[T]) fill(s *Set) {
	k.Precision, k.states, k.lanes, k.codeBlocks = s.Precision, s.States, s.Lanes, s.CodeBlocks()
	s.Tip, s.Join, s.Meet, s.Spectrum = k.tip, k.join, k.meet, k.spectrum
	s.Sum, s.Outer, s.Grow, s.Transition = k.sum, k.outer, k.grow, k.transition
}

func (k *portable[T]) slice(b Buffer, from, n int) []T {
	return unsafe.Slice((*T)(b.start), from+n)[from:]
}

// block returns the rows of one category and block of a vector.
func (k *portable[T]) block(v Buffer, s Shape, category, block int) []T {
	size := (k.states + 1) * k.lanes
	return k.slice(v, (category*s.Blocks+block)*size, size)
}

func exponentOf[T any](lane *T) int { return int(*(*int32)(unsafe.Pointer(lane))) }

func setExponent[T float32 | float64](lane *T, e int) {
	*lane = 0
	*(*int32)(unsafe.Pointer(lane)) = int32(e)
}

func twoTo(e int) float64 { return math.Float64frombits(uint64(e+1023) << 52) }

// binade returns the e for which x/2ᵉ lies in [1,2).
func (k *portable[T]) binade(x T) int {
	return max(int(math.Float64bits(float64(x))>>52)-1023, k.leastExponent)
}

// factor returns 2ᵉ, kept within range.
func (k *portable[T]) factor(e int) T {
	if e <= -k.negligible {
		return 0
	}
	return T(twoTo(min(e, -k.leastExponent-7)))
}

func dot[T float32 | float64](a, b []T) (sum T) {
	b = b[:len(a)]
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

// product multiplies one lane of two blocks into dst and returns its exponent.
func (k *portable[T]) product(dst, a, b []T, lane int) int {
	for i := range dst {
		dst[i] = a[lane] * b[lane]
		lane += k.lanes
	}
	return exponentOf(&a[lane]) + exponentOf(&b[lane])
}

func (k *portable[T]) tip(dst Buffer, codes *uint8, table Buffer, s Shape) {
	all := unsafe.Slice(codes, s.Blocks*k.lanes)
	for c := range s.Categories {
		for b := range s.Blocks {
			out := k.block(dst, s, c, b)
			for lane, code := range all[b*k.lanes:][:k.lanes] {
				in := k.block(table, Shape{Blocks: k.codeBlocks}, c, int(code)/k.lanes)[int(code)%k.lanes:]
				for i := 0; i < k.states*k.lanes; i += k.lanes {
					out[i+lane] = in[i]
				}
			}
			clear(out[k.states*k.lanes:])
		}
	}
}

func (k *portable[T]) join(dst, a, b, matrices Buffer, s Shape) {
	var store [maxStates]T
	n := k.states
	x := store[:n]
	for c := range s.Categories {
		matrix := k.slice(matrices, c*n*n, n*n)
		for block := range s.Blocks {
			out, left, right := k.block(dst, s, c, block), k.block(a, s, c, block), k.block(b, s, c, block)
			for lane := range k.lanes {
				e := k.product(x, left, right, lane)
				var largest T
				for _, v := range x {
					if v > largest {
						largest = v
					}
				}
				shift := k.binade(largest)
				scale := T(twoTo(-shift))
				for i := range n {
					out[i*k.lanes+lane] = dot(x, matrix[i*n:]) * scale
				}
				setExponent(&out[n*k.lanes+lane], e+shift)
			}
		}
	}
}

// begin starts the two leading rows of a block of Meet or Spectrum: the largest
// exponent among the categories, and the invariant class on that scale.
func (k *portable[T]) begin(out []T, m Mixture, s Shape, block int, vectors ...Buffer) {
	invariant := k.slice(m.Invariant, 2*block*k.lanes, 2*k.lanes)
	for lane := range k.lanes {
		own := exponentOf(&invariant[k.lanes+lane])
		top := own
		for c := range s.Categories {
			e := 0
			for _, v := range vectors {
				e += exponentOf(&k.block(v, s, c, block)[k.states*k.lanes+lane])
			}
			top = max(top, e)
		}
		out[lane] = invariant[lane] * k.factor(own-top)
		setExponent(&out[k.lanes+lane], top)
	}
}

func (k *portable[T]) meet(dst, a, b, c Buffer, m Mixture, s Shape) {
	var store [maxStates]T
	x, frequencies := store[:k.states], k.slice(m.Basis, 0, k.states)
	for block := range s.Blocks {
		out := k.slice(dst, 2*block*k.lanes, 2*k.lanes)
		k.begin(out, m, s, block, a, b, c)
		for category, weight := range k.slice(m.Weights, 0, s.Categories) {
			left, right, third := k.block(a, s, category, block), k.block(b, s, category, block), k.block(c, s, category, block)
			for lane := range k.lanes {
				e := k.product(x, left, right, lane) + exponentOf(&third[k.states*k.lanes+lane])
				for i := range x {
					x[i] *= third[i*k.lanes+lane]
				}
				out[lane] += dot(x, frequencies) * weight * k.factor(e-exponentOf(&out[k.lanes+lane]))
			}
		}
		for lane := range k.lanes {
			shift := k.binade(out[lane])
			out[lane] *= T(twoTo(-shift))
			setExponent(&out[k.lanes+lane], exponentOf(&out[k.lanes+lane])+shift)
		}
	}
}

func (k *portable[T]) ends(e Ends, s Shape, category, block int) (a1, a2, b1, b2 []T) {
	return k.block(e.A1, s, category, block), k.block(e.A2, s, category, block),
		k.block(e.B1, s, category, block), k.block(e.B2, s, category, block)
}

func (k *portable[T]) spectrum(dst Buffer, e Ends, m Mixture, s Shape) {
	var storeA, storeB [maxStates]T
	n := k.states
	a, b, basis := storeA[:n], storeB[:n], k.slice(m.Basis, 0, n*n)
	size := (2 + s.Categories*(n-1)) * k.lanes
	for block := range s.Blocks {
		out := k.slice(dst, block*size, size)
		k.begin(out, m, s, block, e.A1, e.A2, e.B1, e.B2)
		for c, weight := range k.slice(m.Weights, 0, s.Categories) {
			a1, a2, b1, b2 := k.ends(e, s, c, block)
			for lane := range k.lanes {
				exponent := k.product(a, a1, a2, lane) + k.product(b, b1, b2, lane)
				scale := weight * k.factor(exponent-exponentOf(&out[k.lanes+lane]))
				for i := 1; i < n; i++ {
					out[(1+c*(n-1)+i)*k.lanes+lane] = dot(a, basis[i*n:]) * dot(b, basis[i*n:]) * scale
				}
				for i := range a {
					a[i] *= b[i]
				}
				out[lane] += dot(a, basis) * scale
			}
		}
	}
}

func (k *portable[T]) sum(dst *Sums, terms, siteWeights Buffer, g Growth, blocks int) {
	*dst = Sums{}
	var growth []T
	if g.Count > 0 {
		growth = k.slice(g.Rows, 0, 2*g.Stride+g.Count)
	}
	size := (2 + g.Count) * k.lanes
	for block := range blocks {
		in := k.slice(terms, block*size, size)
		for lane, weight := range k.slice(siteWeights, block*k.lanes, k.lanes) {
			var first, second T
			value := in[lane]
			for i := range g.Count {
				c := in[(2+i)*k.lanes+lane]
				value += c * growth[i]
				first += c * growth[g.Stride+i]
				second += c * growth[2*g.Stride+i]
			}
			w, l := float64(weight), max(float64(value), k.tiny)
			slope := float64(first) / l
			dst.Mantissas += w * math.Log(l)
			dst.Exponents += w * float64(exponentOf(&in[k.lanes+lane]))
			dst.First += w * slope
			dst.Second += w * (float64(second)/l - slope*slope)
		}
	}
}

func (k *portable[T]) outer(dst *float64, e Ends, sites, siteWeights, _ Buffer, s Shape) {
	var storeA, storeB [maxStates]T
	n := k.states
	a, b := storeA[:n], storeB[:n]
	for c := range s.Categories {
		out := unsafe.Slice(dst, s.Categories*n*n)[c*n*n:]
		for block := range s.Blocks {
			a1, a2, b1, b2 := k.ends(e, s, c, block)
			site := k.slice(sites, 2*block*k.lanes, 2*k.lanes)
			for lane, weight := range k.slice(siteWeights, block*k.lanes, k.lanes) {
				exponent := k.product(a, a1, a2, lane) + k.product(b, b1, b2, lane)
				scale := k.factor(exponent-exponentOf(&site[k.lanes+lane])) * weight / max(site[lane], 1)
				for i, x := range a {
					for j, y := range b {
						out[i*n+j] += float64(scale * x * y)
					}
				}
			}
		}
	}
}

func (k *portable[T]) grow(exact *float64, rounded Buffer, rates *float64, t float64, n int) {
	values, rows := unsafe.Slice(exact, n), k.slice(rounded, 0, 3*n)
	for i, x := range unsafe.Slice(rates, n) {
		values[i] = math.Expm1(x * t)
		slope := x * (values[i] + 1)
		rows[i], rows[n+i], rows[2*n+i] = T(values[i]), T(slope), T(x*slope)
	}
}

func (k *portable[T]) transition(dst Buffer, basis, growth *float64, categories int) {
	n := k.states
	terms, factors := unsafe.Slice(basis, n*n*n), unsafe.Slice(growth, categories*(n-1))
	for c := range categories {
		out := k.slice(dst, c*n*n, n*n)
		for i := range out {
			p := terms[i]
			for j, factor := range factors[c*(n-1):][:n-1] {
				p += factor * terms[(j+1)*n*n+i]
			}
			out[i] = T(max(p, k.floor))
		}
	}
}
