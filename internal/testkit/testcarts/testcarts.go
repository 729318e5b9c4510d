// Package testcarts assembles Neo Geo Pocket Color cartridges for tests, and reads
// what they have done out of work RAM.
package testcarts

// RAMSize is the size of one console's work RAM. A pair's RAM is two of these.
const RAMSize = 0x3000

// prelude names the hardware, and each BIOS service by its offset in the table.
const prelude = `
sc0buf = 0x50
pad = 0xB0
cable = 0xB1
rts = 0xB2
vblank_handler = 0x6FCC
receive_handler = 0x6FE4
sent_handler = 0x6FE8
receive_ring = 0x6CC0
receive_count = 0x6D01
receive_next = 0x6D03
backdrop = 0x83E0

flashwrite = 0x18
flashers = 0x20
cominit = 0x40
comsendstart = 0x44
comreceivestart = 0x48
comcreatedata = 0x4C
comgetdata = 0x50
comonrts = 0x54
comoffrts = 0x58
comsendstatus = 0x5C
comreceivestatus = 0x60
comcreatebufdata = 0x64
comgetbufdata = 0x68
`

// frameRoutines counts frames, sums the pad over them, and waits for the next.
const frameRoutines = `
vblank:
	push wa
	incw 1,(frames)
	ld w,0
	ld a,(0x6F82)
	add (pads),wa
	pop wa
	reti
next_frame:
	ld wa,(frames)
sleep:
	halt
	cp wa,(frames)
	jr z,sleep
	ret
`

// frameStart runs a cartridge in the BIOS's register bank, so that A and B are
// the services' RA3 and RB3.
const frameStart = `
frames = 0x4000
pads = 0x4002
	ldf 3
	ld xwa,vblank
	ld (vblank_handler),xwa
	ei 0
`
