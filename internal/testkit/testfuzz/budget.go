// Package testfuzz holds what the protocols' fuzz targets check alike.
package testfuzz

import (
	"runtime/metrics"
	"testing"
)

// Budget is the bytes that handling an input may allocate.
type Budget struct{ Fixed, PerByte uint64 }

// Spend fails the test if f, which handles an input, allocates more than the budget.
func (b Budget) Spend(t *testing.T, input []byte, f func()) {
	t.Helper()
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	before := sample[0].Value.Uint64()
	f()
	metrics.Read(sample)
	if spent := sample[0].Value.Uint64() - before; spent > b.Fixed+b.PerByte*uint64(len(input)) {
		t.Fatalf("%d bytes of input cost %d of memory", len(input), spent)
	}
}
