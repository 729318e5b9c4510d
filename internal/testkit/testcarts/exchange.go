package testcarts

import (
	"encoding/binary"
	"fmt"
)

// ExchangeBytes is how many bytes an Exchange cartridge sends.
const ExchangeBytes = 10_000

// ExchangeFrames is time enough for two Exchange cartridges in one machine.
const ExchangeFrames = 600

// Handlers is whose serial interrupt handlers a cartridge uses.
type Handlers int

// The two kinds of game.
const (
	// BIOS does everything through the COM services.
	BIOS Handlers = iota
	// Own moves bytes through SC0BUF in its own handlers, and reads them back
	// from the BIOS's ring with COMGETDATA, as SNK's fighting games do.
	Own
)

// ExchangeByte is byte i of what the cartridge with the given seed sends.
func ExchangeByte(seed byte, i int) byte { return seed + byte(i) + byte(i>>8) }

// Exchange returns a cartridge that sends ExchangeBytes bytes as fast as it may,
// and checks those that arrive against their first, the other's seed. For 4 frames
// in every 16 it reads nothing, which is longer than its ring lasts, so it depends
// on flow control. Its screen is a colour made of its seed. It needs no buttons.
func Exchange(handlers Handlers, seed byte) []byte {
	own := exchangeBIOS
	if handlers == Own {
		own = exchangeOwn
	}
	return Assemble("EXCHANGE", fmt.Sprintf("seed = %d\ntotal = %d\n", seed, ExchangeBytes)+
		frameStart+exchangeMain+own+frameRoutines)
}

// ExchangeOutcome is how far an Exchange cartridge has got.
type ExchangeOutcome struct {
	// Frames counts frames, and Pads sums the pad's register over them.
	Frames, Pads uint16
	// Sent counts bytes handed over for sending, and Received those read.
	Sent, Received int
	// Wrong counts bytes that were out of order or found the ring full.
	Wrong    int
	PeerSeed byte
	// Plugged is what the cable-detect line says.
	Plugged bool
}

// Done reports whether every byte has been sent, and every byte received in order.
func (o ExchangeOutcome) Done() bool {
	return o.Sent == ExchangeBytes && o.Received == ExchangeBytes && o.Wrong == 0
}

// ReadExchange reads the outcome from a console's work RAM.
func ReadExchange(ram []byte) ExchangeOutcome {
	word := func(at int) uint16 { return binary.LittleEndian.Uint16(ram[at:]) }
	return ExchangeOutcome{
		Frames: word(0), Pads: word(2), Sent: int(word(4)), Received: int(word(6)), Wrong: int(word(8)),
		PeerSeed: ram[10], Plugged: ram[11] == 0x03,
	}
}

const exchangeMain = `
sent = 0x4004
received = 0x4006
wrong = 0x4008
peer_seed = 0x400A
status = 0x400B
sending = 0x400C
buffer = 0x4100
	ldw (backdrop),seed
	bios cominit
	call install
	bios comreceivestart
main:
	ld a,(cable)
	ld (status),a
	call send
	ld a,(frames)
	and a,15
	cp a,12
	jr c,listen
	call rest
	jr wait
listen:
	call drain
	bios comonrts
wait:
	call next_frame
	jr main

; byte_at gives byte number DE of our own sequence in B.
byte_at:
	ld b,seed
	add b,d
	add b,e
	ret

; check takes the next byte, in B.
check:
	ld de,(received)
	incw 1,(received)
	cp de,0
	jr nz,compare
	ld (peer_seed),b
compare:
	sub b,d
	sub b,e
	cp b,(peer_seed)
	ret z
	incw 1,(wrong)
	ret

drain_singly:
	bios comgetdata
	cp a,0
	ret nz
	call check
	jr drain_singly
`

// exchangeBIOS uses the services for single bytes and for buffers in turn.
const exchangeBIOS = `
install:
	ret
rest:
	bios comoffrts
	ret

send:
	bit 0,(frames)
	jr z,send_buffer
send_singly:
	ld de,(sent)
	cp de,total
	jr z,start
	call byte_at
	bios comcreatedata
	cp a,0
	jr nz,start
	incw 1,(sent)
	jr send_singly
send_buffer:
	ld de,(sent)
	ld xhl,buffer
	ld c,0
fill:
	cp de,total
	jr z,filled
	call byte_at
	ld (xhl+),b
	inc 1,de
	inc 1,c
	cp c,48
	jr nz,fill
filled:
	ld xhl,buffer
	ld b,c
	bios comcreatebufdata
	sub c,b
	ld b,0
	add (sent),bc
start:
	bios comsendstart
	ret

drain:
	bit 0,(frames)
	jp z,drain_singly
	bios comreceivestatus
	cp a,0
	ret z
	ld b,a
	ld c,a
	ld xhl,buffer
	bios comgetbufdata
	ld xhl,buffer
check_buffer:
	ld b,(xhl+)
	call check
	djnz c,check_buffer
	ret
`

// exchangeOwn drops RTS from its receive handler, when the ring is nearly full.
const exchangeOwn = `
install:
	ld xwa,on_receive
	ld (receive_handler),xwa
	ld xwa,on_sent
	ld (sent_handler),xwa
rest:
	ret
drain:
	jp drain_singly

send:
	cp (sending),0
	ret nz
	ld (sending),1
send_next:
	ld de,(sent)
	cp de,total
	ret z
	incw 1,(sent)
	call byte_at
	ld (sc0buf),b
	ret

on_sent:
	push bc
	push de
	call send_next
	pop de
	pop bc
	reti

on_receive:
	push wa
	push xix
	ld a,(sc0buf)
	ld w,(receive_count)
	cp w,64
	jr c,room
	incw 1,(wrong)
	jr leave
room:
	add w,(receive_next)
	and w,63
	ld xix,receive_ring
	ld (xix+w),a
	inc 1,(receive_count)
	cp (receive_count),56
	jr c,leave
	set 0,(rts)
leave:
	pop xix
	pop wa
	reti
`
