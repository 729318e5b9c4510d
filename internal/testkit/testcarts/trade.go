package testcarts

import "fmt"

// TradeFrames is time enough for two Trader cartridges in one machine.
const TradeFrames = 120

// TraderValues are the values that the two Trader cartridges begin with.
var TraderValues = [2]byte{0x3C, 0xD2}

// Trader returns edition 0 or 1 of a trading game. The two differ, and save in
// different blocks. With no save, one makes a save that holds its TraderValues
// entry. If its save has not traded, it then offers its value for 32 frames, and
// once it has heard 32 offers saves the other's value in place of its own. It
// needs no buttons.
func Trader(edition int) []byte {
	block, offset := [2]int{8, 33}[edition], [2]int{0x078000, 0x1FA000}[edition]
	return Assemble(fmt.Sprint("TRADER ", edition),
		fmt.Sprintf("edition = %d\nfirst_value = %d\nblock = %d\noffset = %d\n", edition, TraderValues[edition], block, offset)+
			frameStart+trader+frameRoutines)
}

// TradeOutcome is what a Trader cartridge holds.
type TradeOutcome struct {
	// Edition is that of the cartridge that first made the save.
	Edition int
	Value   byte
	// Traded says that Value came from the other cartridge, and has been saved.
	Traded bool
	// Loaded says that there was a whole save at power-on, and Damaged that there
	// was part of one, or another edition's.
	Loaded, Damaged bool
	// Heard counts the other's offers.
	Heard int
}

// ReadTrade reads the outcome from a console's work RAM, after at least two frames.
func ReadTrade(ram []byte) TradeOutcome {
	return TradeOutcome{
		Loaded: ram[4] != 0, Damaged: ram[5] != 0, Heard: int(ram[6]),
		Edition: int(ram[0x101]), Value: ram[0x102], Traded: ram[0x103] != 0,
	}
}

const trader = `
loaded = 0x4004
damaged = 0x4005
heard = 0x4006
offered = 0x4007
offer = 0x4008
record = 0x4100 ; two pages: a mark, the edition, the value, whether traded; last, a check
value = 0x4102
traded = 0x4103
last = 0x42FF
mark = 0x5A
offers = 32
	ld xhl,0x200000+offset
	cp (xhl),0xFF
	jr z,new_game
	ld xde,record
	ld bc,512
copy:
	ld a,(xhl+)
	ld (xde+),a
	djnz bc,copy
	ld (damaged),1
	cp (record),mark
	jr nz,idle
	cp (record+1),edition
	jr nz,idle
	ld a,(value)
	xor a,mark
	cp a,(last)
	jr nz,idle
	ld (damaged),0
	ld (loaded),1
	cp (traded),0
	jr z,trade
idle:
	ld a,(value)
	ld (backdrop),a
	call next_frame
	jr idle

new_game:
	ld (record),mark
	ld (record+1),edition
	ld (value),first_value
	call save
trade:
	bios cominit
	bios comreceivestart
round:
	call next_frame
	cp (offered),offers
	jr z,listen
	ld b,(value)
	bios comcreatedata
	inc 1,(offered)
listen:
	bios comsendstart
	bios comgetdata
	cp a,0
	jr nz,quiet
	ld (offer),b
	inc 1,(heard)
	jr listen
quiet:
	cp (heard),offers
	jr c,round
	cp (offered),offers
	jr c,round
	ld a,(offer)
	ld (value),a
	ld (traded),1
	call save
	jp idle

save:
	ld a,(value)
	xor a,mark
	ld (last),a
	ld a,0
	ld b,block
	bios flashers
	ld a,0
	ld bc,2
	ld xhl,record
	ld xde,offset
	ld w,6 ; FLASHWRITE, the other way to call a service
	swi 1
	ret
`
