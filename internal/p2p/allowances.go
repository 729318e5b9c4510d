package p2p

import lru "github.com/hashicorp/golang-lru/v2"

// Allowances returns a function that gives each caller's allowance, such as a rate
// limiter, and remembers those of the most recent callers. It is safe for concurrent use.
func Allowances[K comparable, V any](most int, fresh func() V) func(K) V {
	recent, _ := lru.New[K, V](most) // fails only for a size under 1
	return func(caller K) V {
		allowance, ok := recent.Get(caller)
		if !ok {
			allowance = fresh()
			recent.Add(caller, allowance)
		}
		return allowance
	}
}
