package ngpc

// The A/D converter measures the battery, which is always full.
const (
	regADCResult = 0x60 // four results of two bytes
	regADCMode   = 0x6D

	adcStart  = 0x04
	adcSlow   = 0x08
	adcRepeat = 0x20
	adcBusy   = 0x40
	adcDone   = 0x80

	adcCycles   = 320
	fullBattery = 0x3FF
)

func (c *Console) writeADCMode(v byte) {
	c.io[regADCMode] = c.io[regADCMode]&(adcBusy|adcDone) | v&^(adcBusy|adcDone|adcStart)
	if v&adcStart != 0 {
		c.io[regADCMode] &^= adcDone
		c.startConversion()
	}
}

func (c *Console) startConversion() {
	c.io[regADCMode] |= adcBusy
	c.converting = adcCycles
	if c.io[regADCMode]&adcSlow != 0 {
		c.converting *= 2
	}
}

func (c *Console) advanceADC(cycles int) {
	if c.converting == 0 {
		return
	}
	if c.converting = max(c.converting-cycles, 0); c.converting > 0 {
		return
	}
	c.io[regADCMode] = c.io[regADCMode]&^adcBusy | adcDone
	if c.io[regADCMode]&adcRepeat != 0 {
		c.startConversion()
	} else {
		c.interrupts.request(vectorADC)
	}
}

// readADCResult gives a byte of a full-scale result, whose spare bits also read 1.
func (c *Console) readADCResult() byte {
	c.io[regADCMode] &^= adcDone
	c.interrupts.withdraw(vectorADC)
	return 0xFF
}

const (
	regWatchdogMode    = 0x6E
	regWatchdogControl = 0x6F

	watchdogEnabled = 0x80
	watchdogFeed    = 0x4E
	watchdogStop    = 0xB1
)

func (c *Console) writeWatchdog(reg, v byte) {
	c.io[reg] = v
	switch {
	case reg == regWatchdogMode:
		c.watching = c.watching || v&watchdogEnabled != 0
	case v == watchdogFeed:
		c.hunger = 0
	case v == watchdogStop && c.io[regWatchdogMode]&watchdogEnabled == 0:
		c.watching, c.hunger = false, 0
	}
}

// maxHunger is the watchdog's longest period. The datasheet's are 2^16 to 2^22
// cycles; this takes them to be 16 times that, as the timers' are on this chip.
const maxHunger = 1 << 26

// advanceWatchdog lets one frame pass. The BIOS answers a bite by starting afresh.
func (c *Console) advanceWatchdog() {
	if !c.watching {
		return
	}
	if c.hunger += frameCycles; c.hunger >= maxHunger>>(6-c.io[regWatchdogMode]>>5&3*2) {
		c.boot()
	}
}
