// Package alarm wakes one goroutine at a time that others may change, as cheaply and
// as punctually as the system can. A room sets one for every frame.
package alarm
