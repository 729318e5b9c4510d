package ngpc

import "time"

// The calendar's registers hold BCD.
const (
	regCalendar = 0x90
	regYear     = 0x91 // then month, day, hour, minute and second
	regSecond   = 0x96
	regWeekday  = 0x97 // the high nibble counts years since a leap year
	regAlarm    = 0x98 // day, where 0 is any, then hour and minute

	calendarRuns = 0x01
	alarmArmed   = 0x02
	alarmAny     = 0xFF
)

func toBCD(n int) byte   { return byte(n/10<<4 | n%10) }
func fromBCD(b byte) int { return int(b>>4)*10 + int(b&15) }

func (c *Console) setCalendar(t time.Time) {
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	for i, n := range [...]int{max(year, 0) % 100, int(month), day, hour, minute, second} {
		c.io[regYear+i] = toBCD(n)
	}
	c.io[regWeekday] = byte(year&3<<4) | byte(t.Weekday())
}

func (c *Console) calendar() time.Time {
	field := func(i int) int { return fromBCD(c.io[regYear+i]) }
	year := 2000 + field(0)
	if year > 2090 {
		year -= 100
	}
	return time.Date(year, time.Month(field(1)), field(2), field(3), field(4), field(5), 0, time.UTC)
}

// advanceCalendar lets one frame pass.
func (c *Console) advanceCalendar() {
	if c.io[regCalendar]&calendarRuns == 0 {
		return
	}
	if c.subsecond += frameCycles; c.subsecond < clockRate {
		return
	}
	c.subsecond -= clockRate
	c.setCalendar(c.calendar().Add(time.Second))
	if c.io[regCalendar]&alarmArmed == 0 || c.io[regSecond] != 0 {
		return
	}
	for i, want := range c.io[regAlarm:][:3] {
		if want != c.io[regYear+2+i] && want != alarmAny && (i != 0 || want != 0) {
			return
		}
	}
	c.interrupts.request(vectorAlarm)
}
