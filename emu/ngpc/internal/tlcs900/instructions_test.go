package tlcs900

import "testing"

func TestLoads(t *testing.T) {
	check(t, []row{
		{"ld w,#", "20 12", "xwa=ffffffff", "xwa=ffff12ff", 2},
		{"ld l,#", "27 12", "", "xhl=12", 2},
		{"ld ix,#", "34 34 12", "xix=ffffffff", "xix=ffff1234", 3},
		{"ld xiy,#", "45 78 56 34 12", "", "xiy=12345678", 5},
		{"ld b,a", "c9 8a", "xwa=12", "xbc=1200", 2},
		{"ld de,hl by r", "da 9b", "xhl=12345678", "xde=5678", 2},
		{"ld xwa,#3", "e8 ad", "xwa=ffffffff", "xwa=5", 2},
		{"ld rb3,#", "c7 35 03 7f", "", "xbc3=7f00", 4},
		{"ld rb3,# in bank 3", "c7 35 03 7f", "bank=3", "xbc=7f00", 4},
		{"ld qiz,#", "d7 fa 03 34 12", "", "xiz=12340000", 5},
		{"ld xbc,xwa'", "e7 d0 89", "xwa=77 bank=1", "xbc=77", 3},
		{"ld (#8),#", "08 80 12", "", "80=12", 5},
		{"ldw (#8),#", "0a 80 34 12", "", "80=3412", 6},
		{"ldx", "f7 00 80 00 12 00", "", "80=12", 8},
		{"ld (xhl),a", "b3 41", "xhl=4000 xwa=1234", "4000=34", 4},
		{"ld (xhl),wa", "b3 50", "xhl=4000 xwa=1234", "4000=3412", 4},
		{"ld (xhl),xwa across pages", "b3 60", "xhl=4fff xwa=12345678", "4fff=78563412", 6},
		{"ld xwa,(xhl) across pages", "a3 20", "xhl=4ffd 4ffd=78563412", "xwa=12345678", 6},
		{"ld (xhl),#", "b3 00 12", "xhl=4000", "4000=12", 5},
		{"ldw (xhl),#", "b3 02 34 12", "xhl=4000", "4000=3412", 6},
		{"ldw (xhl),(#16)", "b3 16 00 50", "xhl=4000 5000=112233", "4000=1122", 8},
		{"ld (#16),(xhl)", "83 19 00 50", "xhl=4000 4000=1122", "5000=11", 8},
		{"lda xix", "bb fe 34", "xhl=12345678", "xix=12345676", 5},
		{"lda ix", "bb 02 24", "xhl=12345678", "xix=567a", 5},
		{"ldar", "f3 13 10 00 30", "", "xwa=1014", 7},
		{"ex a,b", "ca b9", "xwa=12 xbc=3400", "xwa=34 xbc=1200", 3},
		{"ex (xhl),bc", "93 31", "xhl=4000 4000=1122 xbc=3344", "4000=4433 xbc=2211", 6},
		{"mirr", "d8 16", "xwa=ffff1234", "xwa=ffff2c48", 3},
	})
}

func TestAddressingModes(t *testing.T) {
	check(t, []row{
		{"(xix)", "84 21", "xix=4000 4000=12", "xwa=12", 4},
		{"(xix-d8)", "8c fe 21", "xix=4002 4000=12", "xwa=12", 5},
		{"(#8)", "c0 80 21", "80=12", "xwa=12", 5},
		{"(#16)", "c1 00 40 21", "4000=12", "xwa=12", 6},
		{"(#24)", "c2 00 40 00 21", "4000=12", "xwa=12", 7},
		{"(xbc3)", "c3 34 21", "xbc3=4000 4000=12", "xwa=12", 5},
		{"(xix-d16)", "c3 f1 00 ff 21", "xix=4100 4000=12", "xwa=12", 7},
		{"(xix+b)", "c3 03 f0 e5 21", "xix=4001 xbc=ff00 4000=12", "xwa=12", 7},
		{"(xix+bc)", "c3 07 f0 e4 21", "xix=4100 xbc=ff00 4000=12", "xwa=12", 7},
		{"(-xix)", "d4 f1 20", "xix=4002 4000=3412", "xwa=1234 xix=4000", 5},
		{"(xix+) by 4", "c5 f2 21", "xix=4000 4000=12", "xwa=12 xix=4004", 5},
		{"the top byte is ignored", "84 21", "xix=ff004000 4000=12", "xwa=12", 4},
	})
}

func TestStack(t *testing.T) {
	check(t, []row{
		{"push #", "09 12", "", "xsp=7fff 7fff=12", 4},
		{"pushw #", "0b 34 12", "", "xsp=7ffe 7ffe=3412", 5},
		{"push a", "14", "xwa=1234", "xsp=7fff 7fff=34", 3},
		{"pop a", "15", "8000=1234", "xsp=8001 xwa=12", 4},
		{"push f", "18", "f=SC", "xsp=7fff 7fff=81", 3},
		{"pop f", "19", "8000=44", "xsp=8001 f=ZV", 4},
		{"push bc", "29", "xbc=12345678", "xsp=7ffe 7ffe=7856", 3},
		{"push xbc", "39", "xbc=12345678", "xsp=7ffc 7ffc=78563412", 5},
		{"pop de", "4a", "8000=11223344", "xsp=8002 xde=2211", 4},
		{"pop xde", "5a", "8000=11223344", "xsp=8004 xde=44332211", 6},
		{"push b", "ca 04", "xbc=1234", "xsp=7fff 7fff=12", 4},
		{"pop xbc3", "e7 34 05", "8000=11223344", "xsp=8004 xbc3=44332211", 8},
		{"pushw (xhl)", "93 04", "xhl=4000 4000=1122", "xsp=7ffe 7ffe=1122", 6},
		{"popw (xhl)", "b3 06", "xhl=4000 8000=1122", "xsp=8002 4000=1122", 7},
		{"link", "ee 0c f8 ff", "xiz=11", "7ffc=11 xiz=7ffc xsp=7ff4", 8},
		{"unlk", "ee 0d", "xiz=7ffc 7ffc=11 xsp=7000", "xiz=11 xsp=8000", 7},
	})
}

func TestArithmetic(t *testing.T) {
	check(t, []row{
		{"add half carry", "cb 81", "xwa=0f xbc=01 f=NC", "xwa=10 f=H", 2},
		{"add overflow", "c9 c8 10", "xwa=70", "xwa=80 f=SV", 3},
		{"add carry", "d8 c8 00 80", "xwa=18000", "xwa=10000 f=ZVC", 4},
		{"add long", "e8 c8 10 00 00 00", "xwa=fffffff0", "xwa=0 f=ZC", 6},
		{"adc", "d9 90", "xwa=ffff f=C", "xwa=0 f=ZHC", 2},
		{"sub borrow", "c9 ca 01", "", "xwa=ff f=SHNC", 3},
		{"sub overflow", "e9 a0", "xwa=80000000 xbc=10", "xwa=7ffffff0 f=VN", 2},
		{"sbc of all ones", "d9 b0", "xwa=5 xbc=ffff f=C", "f=HNC", 2},
		{"cp equal", "d9 f0", "xwa=1234 xbc=1234", "f=ZN", 2},
		{"cp #3", "c9 db", "xwa=2", "f=SHNC", 2},
		{"add r,(mem)", "a3 80", "xhl=4000 4000=00000001 xwa=1", "xwa=1000001", 6},
		{"sub (mem),r", "93 a8", "xhl=4000 4000=0001 xwa=10", "4000=f000 f=N", 6},
		{"add (mem),xr", "a3 88", "xhl=4000 xwa=10000", "4000=00000100", 10},
		{"cp (mem),r", "83 f9", "xhl=4000 4000=10 xwa=20", "f=SNC", 4},
		{"adc (mem),#", "83 39 01", "xhl=4000 f=C", "4000=02 f=", 7},
		{"cpw (mem),#", "93 3f 00 01", "xhl=4000 4000=0001", "f=ZN", 6},
		{"inc byte keeps carry", "c9 61", "xwa=7f f=C", "xwa=80 f=SHVC", 2},
		{"inc 8 word keeps flags", "d8 60", "xwa=fff8 f=N", "xwa=0", 2},
		{"dec byte", "c9 6a", "xwa=2", "xwa=0 f=ZN", 2},
		{"dec long keeps flags", "e8 69", "", "xwa=ffffffff", 2},
		{"incw (mem) sets flags", "93 61", "xhl=4000 4000=ffff", "4000=0000 f=ZH", 6},
		{"dec (mem)", "83 69", "xhl=4000", "4000=ff f=SHN", 6},
		{"neg", "c9 07", "xwa=80", "f=SVNC", 2},
		{"daa", "c9 10", "xwa=9a", "xwa=0 f=ZHVC", 4},
		{"extz word", "d8 12", "xwa=ffffffff", "xwa=ffff00ff", 3},
		{"exts word", "d8 13", "xwa=80", "xwa=ff80", 3},
		{"exts long", "e8 13", "xwa=12347fff", "xwa=7fff", 3},
		{"paa", "e8 14", "xwa=ffff", "xwa=10000", 4},
		{"minc1", "d8 38 07 00", "xwa=1236", "xwa=1237", 5},
		{"minc2 wraps", "d8 39 06 00", "xwa=1236", "xwa=1230", 5},
		{"mdec4 wraps", "d8 3e 0c 00", "xwa=1230", "xwa=123c", 4},
		{"mdec1", "d8 3c 07 00", "xwa=1231", "xwa=1230", 4},
	})
}

func TestProducts(t *testing.T) {
	check(t, []row{
		{"mul bc,a", "c9 43", "xwa=ff xbc=aaaa12ff", "xbc=aaaafe01", 15},
		{"mul xwa,bc", "d9 40", "xwa=1234ffff xbc=ffff", "xwa=fffe0001", 19},
		{"muls wa,#", "c9 09 fe", "xwa=3", "xwa=fffa", 13},
		{"muls xde,(mem)", "93 4a", "xhl=4000 4000=feff xde=8000", "xde=10000", 18},
		{"div wa,c", "cb 51", "xwa=107 xbc=10 f=V", "xwa=710 f=", 24},
		{"div xwa,#", "d8 0a 00 01", "xwa=123456", "xwa=561234", 38},
		{"div overflows", "cb 51", "xwa=100 xbc=1", "xwa=0 f=V", 24},
		{"div by zero", "cb 51", "xwa=1234", "xwa=34ed f=V", 24},
		{"divs truncates", "d9 58", "xwa=fffffff9 xbc=2", "xwa=fffffffd", 42},
		{"divs overflows", "d9 58", "xwa=80000000 xbc=ffff", "xwa=0 f=V", 42},
		{"divs wa,(mem)", "83 59", "xhl=4000 4000=fe xwa=7", "xwa=1fd", 31},
		{"mula", "dc 19", "xde=4000 xhl=4002 4000=feff0300 xix=5 f=C", "xix=ffffffff xhl=4000 f=SC", 19},
	})
}

func TestLogic(t *testing.T) {
	check(t, []row{
		{"and", "c9 cc 0f", "xwa=f3 f=NC", "xwa=3 f=HV", 3},
		{"and zero", "d9 c0", "xwa=ff00 xbc=ff", "xwa=0 f=ZHV", 2},
		{"or odd parity", "d8 ce 00 80", "f=HVC", "xwa=8000 f=S", 4},
		{"xor long", "e8 d0", "xwa=12345678 f=C", "xwa=0 f=Z", 2},
		{"or (mem),#", "83 3e 80", "xhl=4000 4000=01", "4000=81 f=SV", 7},
		{"xor (mem),r", "83 d9", "xhl=4000 4000=03 xwa=1", "4000=02", 6},
		{"cpl", "d8 06", "xwa=ff f=Z", "xwa=ff00 f=ZHN", 2},
	})
}

func TestShifts(t *testing.T) {
	check(t, []row{
		{"rlc", "c9 e8 01", "xwa=81 f=HN", "xwa=3 f=VC", 3},
		{"rrc", "d8 e9 04", "xwa=1238", "xwa=8123 f=SC", 4},
		{"rl", "c9 ea 02", "xwa=40 f=C", "xwa=2 f=C", 3},
		{"rr", "e8 eb 01", "xwa=2 f=C", "xwa=80000001 f=S", 3},
		{"sla", "c9 ec 08", "xwa=01", "xwa=0 f=ZVC", 5},
		{"sra", "d8 ed 03", "xwa=8004", "xwa=f000 f=SVC", 3},
		{"sll by 16", "e8 ee 00", "xwa=11234", "xwa=12340000 f=C", 7},
		{"srl past the end", "c9 ef 09", "xwa=ff", "xwa=0 f=ZV", 5},
		{"srl a", "d9 ff", "xwa=12 xbc=6", "xbc=1 f=C", 3},
		{"slaw (mem)", "93 7c", "xhl=4000 4000=80c0", "4000=0081 f=SVC", 6},
		{"rld", "83 06", "xhl=4000 4000=34 xwa=12 f=C", "4000=42 xwa=13", 14},
		{"rrd", "83 07", "xhl=4000 4000=34 xwa=12", "4000=23 xwa=14 f=V", 14},
	})
}

func TestBits(t *testing.T) {
	check(t, []row{
		{"res", "d8 30 0f", "xwa=ffff", "xwa=7fff", 3},
		{"set", "c9 31 07", "", "xwa=80", 3},
		{"chg", "c9 32 00", "xwa=3", "xwa=2", 3},
		{"bit clear", "c9 33 01", "xwa=1 f=NC", "f=ZHC", 3},
		{"tset", "d8 34 08", "", "xwa=100 f=ZH", 4},
		{"res (mem)", "b3 b1", "xhl=4000 4000=ff", "4000=fd", 7},
		{"set (mem)", "b3 ba", "xhl=4000", "4000=04", 7},
		{"chg (mem)", "b3 c7", "xhl=4000 4000=81", "4000=01", 7},
		{"bit (mem)", "b3 cf", "xhl=4000 4000=80 f=Z", "f=H", 6},
		{"tset (mem)", "b3 a8", "xhl=4000", "4000=01 f=ZH", 7},
		{"bs1f", "d9 0e", "xbc=1200 f=V", "xwa=9 f=", 3},
		{"bs1b", "d9 0f", "xbc=1200", "xwa=c", 3},
		{"bs1f of nothing", "d9 0e", "xwa=5", "f=V", 3},
	})
}

func TestCarryFlag(t *testing.T) {
	check(t, []row{
		{"rcf", "10", "f=SHNC", "f=S", 2},
		{"scf", "11", "f=HN", "f=C", 2},
		{"ccf", "12", "f=NC", "f=", 2},
		{"zcf", "13", "f=N", "f=C", 2},
		{"andcf", "c9 20 01", "xwa=1 f=ZC", "f=Z", 3},
		{"orcf", "d8 21 09", "xwa=200", "f=C", 3},
		{"xorcf a", "cb 2a", "xwa=2 xbc=4 f=C", "f=", 3},
		{"ldcf a past a byte", "cb 2b", "xwa=8 f=C", "", 3},
		{"stcf", "d9 24 0f", "f=C", "xbc=8000", 3},
		{"ldcf (mem)", "b3 9b", "xhl=4000 4000=08", "f=C", 6},
		{"stcf a,(mem)", "b3 2c", "xhl=4000 4000=ff xwa=4", "4000=ef", 7},
		{"scc true", "d8 76", "xwa=ffff f=Z", "xwa=1", 2},
		{"scc false", "c9 7e", "xwa=ffff f=Z", "xwa=ff00", 2},
	})
}

func TestBlocks(t *testing.T) {
	check(t, []row{
		{"ldi", "83 10", "xhl=4000 xde=5000 xbc=2 4000=1122 f=HNC", "5000=11 xhl=4001 xde=5001 xbc=1 f=VC", 15},
		{"ldirw by xix", "95 11", "xiy=4000 xix=5000 xbc=10002 4000=1122334455 f=V", "5000=11223344 xiy=4004 xix=5004 xbc=10000 f=", 29},
		{"ldd", "83 12", "xhl=4000 xde=5000 xbc=1 4000=11", "5000=11 xhl=3fff xde=4fff xbc=0", 15},
		{"lddr", "83 13", "xhl=4001 xde=5001 xbc=2 4000=1122", "5000=1122 xhl=3fff xde=4fff xbc=0", 29},
		{"cpi keeps carry", "84 14", "xix=4000 xbc=2 4000=10", "xix=4001 xbc=1 f=SVN", 13},
		{"cpir finds", "83 15", "xhl=4000 xbc=5 xwa=22 4000=112233", "xhl=4002 xbc=3 f=ZVN", 25},
		{"cpdrw runs out", "93 17", "xhl=4002 xbc=2 xwa=1", "xhl=3ffe xbc=0 f=N", 25},
	})
}

func TestJumps(t *testing.T) {
	check(t, []row{
		{"jp #16", "1a 34 12", "", "pc=1234", 5},
		{"jp #24", "1b 56 34 12", "", "pc=123456", 6},
		{"jr back", "68 f0", "", "pc=ff2", 5},
		{"jr not taken", "66 10", "", "", 2},
		{"jrl", "77 00 01", "f=C", "pc=1103", 5},
		{"jp cc", "b3 de", "xhl=4000", "pc=4000", 7},
		{"jp cc not taken", "b3 d6", "xhl=4000", "", 4},
		{"call #16", "1c 34 12", "", "pc=1234 xsp=7ffc 7ffc=0310", 9},
		{"call #24", "1d 56 34 12", "", "pc=123456 xsp=7ffc 7ffc=0410", 10},
		{"calr", "1e 00 ff", "", "pc=f03 xsp=7ffc 7ffc=0310", 10},
		{"call cc", "b3 e8", "xhl=4000", "pc=4000 xsp=7ffc 7ffc=0210", 12},
		{"call cc not taken", "b3 e0", "", "", 4},
		{"ret", "0e", "8000=563412", "pc=123456 xsp=8004", 9},
		{"ret cc", "b0 f6", "8000=3412 f=Z", "pc=1234 xsp=8004", 12},
		{"ret cc not taken", "b0 f6", "", "", 4},
		{"retd", "0f 06 00", "8000=3412", "pc=1234 xsp=800a", 11},
		{"djnz loops", "d9 1c 10", "", "xbc=ffff pc=1013", 6},
		{"djnz ends", "ca 1c 10", "xbc=100", "xbc=0", 4},
	})
}

func TestControl(t *testing.T) {
	check(t, []row{
		{"nop", "00", "", "", 2},
		{"halt", "05", "", "halted", 6},
		{"ei", "06 03", "mask=7", "mask=3", 3},
		{"push sr", "02", "mask=5 bank=2 f=C", "xsp=7ffe 7ffe=01da", 3},
		{"pop sr", "03", "8000=40b1 xwa=1 xwa1=2", "xsp=8002 mask=3 bank=1 f=Z", 4},
		{"incf wraps", "0c", "xwa=1 bank=3", "bank=0", 2},
		{"decf", "0d", "xwa=1 bank=1", "bank=0", 2},
		{"ldf keeps xix", "17 03", "xix=1 xbc3=2", "bank=3", 2},
		{"ex f,f'", "16", "f=Z f'=C", "f=C f'=Z", 2},
		{"swi", "f9", "mask=2", "pc=2000 xsp=7ffa 7ffa=00a801100000 cr3c=1", 19},
		{"ldc dmas1", "e8 2e 04", "xwa=123456", "cr04=123456", 3},
		{"ldc dmam0", "c9 2e 22", "xwa=8 cr20=98", "cr20=80098", 3},
		{"ldc from dmac3", "d8 2f 2c", "cr2c=80098", "xwa=98", 3},
	})
}
