// Package endtoend tests the built program as players use it: real processes and
// real cores, in network namespaces or on loopback.
package endtoend
