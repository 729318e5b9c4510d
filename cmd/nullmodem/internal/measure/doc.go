// Package measure holds the benchmarks behind docs/reference/performance.md, which also gives
// their method and their command.
//
// Nullmodem and RetroArch play testdata/stopwatch.c, a core that notes every frame
// that it runs, and both are judged by those notes alone. For a key's way to the
// picture they play a real core. With -update the figures go to
// testdata/results.txt, from which the page's tables and chart are drawn.
package measure
