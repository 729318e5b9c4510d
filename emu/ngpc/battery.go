package ngpc

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// A .flash file, as Beetle NeoPop writes it, is little-endian:
//
//	version u16, records u16, file length u32
//	each record: address u32, length u16, two bytes of padding, data
const (
	batteryVersion = 0x0053
	batteryHeader  = 8
	recordHeader   = 8
	// Beetle has room for no more records than this.
	maxRecords = 256
	// maxRecord is the largest power of two that a record's length can hold.
	maxRecord = 32 << 10
)

// loadBattery applies a .flash file. An empty one holds no save.
func (f *flash) loadBattery(file []byte) error {
	if len(file) == 0 {
		return nil
	}
	if len(file) < batteryHeader || binary.LittleEndian.Uint16(file) != batteryVersion {
		return errors.New("the save is not a Neo Geo Pocket .flash file; move it away to start without it")
	}
	rest := file[batteryHeader:]
	for range binary.LittleEndian.Uint16(file[2:]) {
		if len(rest) < recordHeader || len(rest)-recordHeader < int(binary.LittleEndian.Uint16(rest[4:])) {
			return fmt.Errorf("the save is truncated: it has %d of its %d bytes; put back a copy, or move it away",
				len(file), binary.LittleEndian.Uint32(file[4:]))
		}
		address, length := binary.LittleEndian.Uint32(rest), int(binary.LittleEndian.Uint16(rest[4:]))
		offset, ok := flashOffset(address)
		if !ok || offset%chipWindow+length > chipWindow {
			return fmt.Errorf("the save is damaged: it has data for 0x%06X, which is outside any cartridge", address)
		}
		// Beetle also records writes to a second chip that is not there.
		if offset < len(f.data) {
			f.store(offset, rest[recordHeader:][:length])
		}
		rest = rest[recordHeader+length:]
	}
	return nil
}

// battery returns what has changed as a .flash file, or nil if nothing has.
func (f *flash) battery() []byte {
	records := f.records(flashPage)
	if len(records) == 0 {
		return nil
	}
	if len(records) > maxRecords {
		records = f.records(maxRecord)
	}
	file := make([]byte, batteryHeader)
	for _, r := range records {
		file = binary.LittleEndian.AppendUint32(file, flashAddress(r.start))
		file = binary.LittleEndian.AppendUint32(file, uint32(r.end-r.start))
		file = append(file, f.data[r.start:r.end]...)
	}
	binary.LittleEndian.PutUint16(file, batteryVersion)
	binary.LittleEndian.PutUint16(file[2:], uint16(len(records)))
	binary.LittleEndian.PutUint32(file[4:], uint32(len(file)))
	return file
}

type record struct{ start, end int }

// records covers the changed pages with runs of whole units.
func (f *flash) records(unit int) (records []record) {
	for page := range f.changedPages {
		start, last := page*flashPage/unit*unit, len(records)-1
		switch {
		case last >= 0 && start < records[last].end:
		case last >= 0 && start == records[last].end && start%maxRecord != 0:
			records[last].end += unit
		default:
			records = append(records, record{start, start + unit})
		}
	}
	return records
}
