// Package underwine tests the Windows build, under Wine in a network namespace. It
// runs the tests of the packages that differ by system, and plays against Linux.
package underwine
