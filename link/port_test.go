package link

import (
	"bytes"
	"testing"
)

const byteTime = 3200

// open does what COMINIT and COMRECIVESTART do, short of raising RTS.
func open(p *Port) *Port {
	p.Write(RegMode, 0x69)
	p.Write(RegBaud, 0x05)
	return p
}

func pair() (a, b *Port) {
	a, b = open(new(Port)), open(new(Port))
	Connect(a, b)
	return a, b
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func send(p *Port, text string) {
	for _, b := range []byte(text) {
		p.Send(b)
	}
}

func drain(p *Port) string {
	var got []byte
	for b, ok := p.Receive(); ok; b, ok = p.Receive() {
		got = append(got, b)
	}
	return string(got)
}

func TestSendStatusReportsRealOccupancy(t *testing.T) {
	a, b := pair()
	for i := range FIFOSize {
		equal(t, "accepted", a.Send(byte(i)), true)
		equal(t, "sending", a.Sending(), i+1)
	}
	equal(t, "accepted when full", a.Send(0), false)
	b.Write(RegRTS, 0)
	a.Advance(9 * byteTime)
	equal(t, "sending, with nine across and one on the line", a.Sending(), FIFOSize-10)
}

func TestReceiveStatusReportsOccupancy(t *testing.T) {
	a, b := pair()
	b.Write(RegRTS, 0)
	send(a, "abc")
	a.Advance(3 * byteTime)
	equal(t, "waiting", b.Waiting(), 3)
	b.Receive()
	equal(t, "waiting", b.Waiting(), 2)
}

func TestAByteLeavesOnlyWhileThePeersRTSIsAsserted(t *testing.T) {
	a, b := pair()
	a.Write(RegRTS, 0)
	send(a, "x")
	equal(t, "interrupts", a.Advance(50*byteTime), 0)
	equal(t, "stalled", a.Stalled(), 50*byteTime)
	equal(t, "received", drain(b), "")
	b.Write(RegRTS, 0)
	a.Advance(byteTime)
	equal(t, "received", drain(b), "x")
	equal(t, "stalled", a.Stalled(), 0)
}

func TestCTSNeverHoldsAByteUnderWay(t *testing.T) {
	a, b := pair()
	send(a, "xy")
	b.Write(RegRTS, 0)
	b.Write(RegRTS, 1)
	a.Advance(5 * byteTime)
	equal(t, "interrupts", b.Advance(0), Received)
	equal(t, "received", drain(b), "x")
}

func TestRTSEnforcesTurnTaking(t *testing.T) {
	a, b := pair()
	send(a, "ping")
	send(b, "pong")
	for _, turn := range []struct{ listener, talker *Port }{{a, b}, {b, a}} {
		turn.talker.Write(RegRTS, 1)
		turn.listener.Write(RegRTS, 0)
		a.Advance(4 * byteTime)
		b.Advance(4 * byteTime)
		equal(t, "the listener's bytes", len(drain(turn.listener)), 4)
		equal(t, "the talker's bytes", drain(turn.talker), "")
	}
}

func TestAFullReceiverHoldsTheSenderBack(t *testing.T) {
	a, b := pair()
	b.Write(RegRTS, 0)
	for i := range FIFOSize + 5 {
		a.Send(byte(i))
		a.Advance(byteTime)
	}
	equal(t, "sending", a.Sending(), 5)
	got := drain(b)
	a.Advance(5 * byteTime)
	got += drain(b)
	for i := range FIFOSize + 5 {
		equal(t, "byte", got[i], byte(i))
	}
}

func TestRegisterViewsFollowTheLine(t *testing.T) {
	a, b := pair()
	a.Write(RegStatus, 0xFF)
	equal(t, "status with a cable", a.Read(RegStatus), 0x03)
	equal(t, "RTS at power-on", a.Read(RegRTS), 1)
	a.Write(RegRTS, 0xFE)
	equal(t, "RTS when ready", a.Read(RegRTS), 0)
	equal(t, "the other's RTS", b.Read(RegRTS), 1)
	equal(t, "mode", a.Read(RegMode), 0x69)
	equal(t, "baud", a.Read(RegBaud), 0x45)
	a.Write(RegControl, 0x3C)
	equal(t, "control", a.Read(RegControl), 0x20)
	b.Unplug()
	equal(t, "status without", a.Read(RegStatus), 0x07)
}

func TestAnArrivingByteIsPresentedInSC0BUFAndRaisesINTRX0(t *testing.T) {
	a, b := pair()
	b.Write(RegRTS, 0)
	send(a, "x")
	a.Advance(byteTime - 1)
	equal(t, "due early", b.Due(), Never)
	a.Advance(1)
	equal(t, "due", b.Due(), 0)
	equal(t, "interrupts", b.Advance(0), Received)
	b.Write(RegData, 'y')
	equal(t, "first read", b.Read(RegData), 'x')
	equal(t, "second read", b.Read(RegData), 'x')
	equal(t, "interrupts again", b.Advance(byteTime), 0)
}

func TestWritesToSC0BUFTransmitAndRaiseINTTX0(t *testing.T) {
	a, b := pair()
	b.Write(RegRTS, 0)
	a.Write(RegData, 'x')
	equal(t, "interrupts early", a.Advance(byteTime-1), 0)
	equal(t, "interrupts", a.Advance(1), Sent)
	equal(t, "received", drain(b), "x")
}

func TestBIOSOnlyGamesReadTheQueueDirectly(t *testing.T) {
	a, b := pair()
	b.Write(RegRTS, 0)
	send(a, "queue")
	a.Advance(5 * byteTime)
	equal(t, "received", drain(b), "queue")
	equal(t, "interrupts for bytes already taken", b.Advance(byteTime), 0)
}

func TestALateHandlerGetsOneInterruptForEachByte(t *testing.T) {
	a, b := pair()
	b.Write(RegRTS, 0)
	send(a, "xy")
	a.Advance(2 * byteTime)
	b.Advance(0)
	equal(t, "first read", b.Read(RegData), 'x')
	b.Advance(100)
	equal(t, "second read by the same handler", b.Read(RegData), 'x')
	b.Write(RegRTS, 1)
	equal(t, "interrupts while not ready", b.Advance(byteTime), 0)
	b.Write(RegRTS, 0)
	equal(t, "interrupts", b.Advance(0), Received)
	equal(t, "next byte", b.Read(RegData), 'y')
}

func TestADisabledReceiverHearsNothing(t *testing.T) {
	a, b := pair()
	b.Write(RegMode, 0x49)
	b.Write(RegRTS, 0)
	send(a, "x")
	equal(t, "interrupts", a.Advance(byteTime), Sent)
	equal(t, "received", drain(b), "")
}

func TestWithoutACableOnlyAPortThatIgnoresCTSSends(t *testing.T) {
	p := open(new(Port))
	send(p, "x")
	equal(t, "interrupts", p.Advance(byteTime), 0)
	p.Write(RegMode, 0x29)
	equal(t, "interrupts", p.Advance(byteTime), Sent)
}

func TestClearAndResetKeepTheCable(t *testing.T) {
	for _, wipe := range []func(*Port){(*Port).Clear, (*Port).Reset} {
		a, b := pair()
		b.Write(RegRTS, 0)
		send(a, "x")
		send(b, "y")
		a.Advance(byteTime)
		wipe(b)
		equal(t, "bytes held", b.Sending()+b.Waiting(), 0)
		equal(t, "interrupts", b.Advance(0), 0)
		equal(t, "plugged", b.Plugged(), true)
	}
}

func TestBaudTiming(t *testing.T) {
	for _, c := range []struct {
		mode, control, baud byte
		cycles              int
	}{
		{0x09, 0, 0x05, 3200},
		{0x09, 0, 0x15, 12800},
		{0x09, 0, 0x00, 10240},
		{0x09, 0x20, 0x05, 3520},
		{0x05, 0, 0x05, 2880},
		{0x0D, 0x20, 0x30, 720896},
		{0x0A, 0, 0x05, 320},
		{0x08, 0, 0x15, 3200},
		{0x00, 0, 0x15, 3200},
	} {
		var p Port
		p.Write(RegMode, c.mode)
		p.Write(RegControl, c.control)
		p.Write(RegBaud, c.baud)
		p.Send(0)
		if p.Due() != c.cycles {
			t.Errorf("%+v: a byte takes %d cycles", c, p.Due())
		}
	}
}

func TestRestoredPortsCarryOn(t *testing.T) {
	a, b := pair()
	b.Write(RegRTS, 0)
	send(a, "rollback")
	a.Advance(3*byteTime + 7)
	b.Receive()
	c, d := pair()
	equal(t, "restore", c.Restore(a.Save(nil)), nil)
	equal(t, "restore", d.Restore(b.Save(nil)), nil)
	equal(t, "due", c.Due(), byteTime-7)
	c.Advance(5 * byteTime)
	equal(t, "received", drain(d), "ollback")
}

func TestRunningAllocatesNothing(t *testing.T) {
	a, b := pair()
	b.Write(RegRTS, 0)
	buf := make([]byte, 0, MaxState)
	equal(t, "allocations", testing.AllocsPerRun(100, func() {
		a.Send(1)
		a.Advance(byteTime)
		b.Read(RegData)
		equal(t, "restore", a.Restore(a.Save(buf)), nil)
	}), 0)
}

func FuzzRestore(f *testing.F) {
	a, b := pair()
	f.Add(a.Save(nil))
	b.Write(RegRTS, 0)
	send(a, "seed")
	a.Advance(2*byteTime + 1)
	f.Add(a.Save(nil))
	f.Add(b.Save(nil))
	f.Add(b.Save(nil)[:9])
	f.Fuzz(func(t *testing.T, state []byte) {
		p, _ := pair()
		before := p.Save(nil)
		if p.Restore(state) != nil {
			equal(t, "unchanged by a bad state", bytes.Equal(p.Save(nil), before), true)
			return
		}
		p.Read(RegData)
		p.Advance(Never)
		after := p.Save(nil)
		equal(t, "within MaxState", len(after) <= MaxState, true)
		equal(t, "restore", p.Restore(after), nil)
	})
}
