package measure

import (
	"fmt"
	"strings"
)

// The chart's layout, in pixels.
const (
	chartWidth = 640
	barsLeft   = 190
	barsWidth  = 370
	barsTop    = 84
	barHeight  = 14
	barPitch   = 17
	pairPitch  = 44
	cellPitch  = 100
)

// An image cannot know the colour of the page behind it, so the chart has a card of its own.
const chartHead = `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>From a press to its running on another player's machine: nullmodem and RetroArch</title>
<style>
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.card { fill: #fff; stroke: #d1d9e0 } .faint { fill: #59636e } .strong { font-weight: 600 } .title { font-size: 15px }
.nullmodem { fill: #0969da } .RetroArch { fill: #a5adb7 } .wire { stroke: #59636e; stroke-dasharray: 3 3 }
@media (prefers-color-scheme: dark) {
text { fill: #f0f6fc } .card { fill: #0d1117; stroke: #3d444d } .faint { fill: #9198a1 }
.nullmodem { fill: #4493f8 } .RetroArch { fill: #656c76 } .wire { stroke: #d1d7e0 }
}
</style>
<rect class="card" x="0.5" y="0.5" width="%[3]d" height="%[4]d" rx="8"/>
<text class="strong title" x="20" y="30">From a press to its running on another player's machine</text>
`

// chart draws the headline's latencies as bars, on one scale from zero.
func chart(r results) string {
	var svg strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	rows := []column{median, tail}
	wire := ms(headline[0].trip / 2)
	longest := wire
	for _, c := range headline {
		our, their := r.both("Match/" + c.String())
		for _, row := range rows {
			longest = max(longest, our[row.unit], their[row.unit])
		}
	}
	scale, bottom := barsWidth/longest, barsTop+len(headline)*cellPitch-16
	fmt.Fprintf(&svg, chartHead, chartWidth, bottom+32, chartWidth-1, bottom+31)
	line(`<text class="faint" x="20" y="52">%d ms round trip, %s, no input delay. Shorter is better.</text>`,
		headline[0].trip.Milliseconds(), headline[0].link.title)

	for i, c := range headline {
		our, their := r.both("Match/" + c.String())
		line(`<text class="strong" x="20" y="%d">%d players</text>`, barsTop+i*cellPitch+20, c.players)
		for j, row := range rows {
			top := barsTop + i*cellPitch + j*pairPitch
			line(`<text class="faint" x="%d" y="%d" text-anchor="end">%s</text>`, barsLeft-10, top+20, strings.TrimSuffix(row.title, ", ms"))
			for k, f := range []figures{our, their} {
				y, width := top+k*barPitch, f[row.unit]*scale
				line(`<rect class="%s" x="%d" y="%d" width="%.1f" height="%d" rx="2"/>`, []string{ours, theirs}[k], barsLeft, y, width, barHeight)
				line(`<text x="%.1f" y="%d">%s ms</text>`, barsLeft+width+6, y+12, row.of(f))
			}
		}
	}
	x := barsLeft + wire*scale
	line(`<path class="wire" d="M%.1f %dV%d"/>`, x, barsTop-8, bottom+4)
	line(`<text class="faint" x="%.1f" y="%d" text-anchor="middle">the wire alone: %.0f ms</text>`, x, bottom+18, wire)
	for k, name := range []string{ours, theirs} {
		x := chartWidth - 220 + 105*k
		line(`<rect class="%s" x="%d" y="%d" width="12" height="12" rx="2"/><text x="%d" y="%d">%s</text>`, name, x, bottom+8, x+17, bottom+18, name)
	}
	return svg.String() + "</svg>\n"
}
