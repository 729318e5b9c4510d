#include "go_asm.h"
#include "textflag.h"

// These have the C calling convention; callbacks.go says why. They change only
// R0 to R12. No instruction may be one that the assembler expands through R27,
// which C expects to be kept: hence no large constants, and globals by address.

GLOBL ·stubs(SB), RODATA|NOPTR, $88
DATA ·stubs+0(SB)/8, $environment<>(SB)
DATA ·stubs+8(SB)/8, $video<>(SB)
DATA ·stubs+16(SB)/8, $sample<>(SB)
DATA ·stubs+24(SB)/8, $samples<>(SB)
DATA ·stubs+32(SB)/8, $poll<>(SB)
DATA ·stubs+40(SB)/8, $input<>(SB)
DATA ·stubs+48(SB)/8, $log<>(SB)
DATA ·stubs+56(SB)/8, $time<>(SB)
DATA ·stubs+64(SB)/8, $date<>(SB)
DATA ·stubs+72(SB)/8, $rand<>(SB)
DATA ·stubs+80(SB)/8, $srand<>(SB)

// SIGNAL reads or writes one byte. The first three arguments suit read and
// write, and all five ReadFile and WriteFile.
#define SIGNAL(function, pipe) \
	MOVD $·bridge(SB), R9; \
	MOVD pipe(R9), R0; \
	ADD  $bridgeData_answer, R9, R1; \
	MOVD $1, R2; \
	ADD  $bridgeData_transferred, R9, R3; \
	MOVD ZR, R4; \
	MOVD function(R9), R10; \
	CALL (R10)

// bool environment(unsigned command, void *data)
TEXT environment<>(SB), NOSPLIT|NOFRAME, $0
	MOVD $·bridge(SB), R9

	// Cores ask these two every frame.
	CMPW $const_envGetVariableUpdate, R0
	BEQ  unchanged
	MOVD $const_envGetAudioVideoEnable, R10
	CMPW R10, R0
	BEQ  outputs

	ADD  $bridgeData_lock, R9, R10
	MOVD $1, R12

acquire:
	LDAXRW (R10), R11
	CBNZW  R11, acquire
	STXRW  R12, (R10), R11
	CBNZW  R11, acquire
	MOVW   R0, bridgeData_command(R9)
	MOVD   R1, bridgeData_data(R9)
	SUB    $16, RSP
	MOVD   R30, (RSP)

ask:
	SIGNAL(bridgeData_write, bridgeData_questions)
	TBNZ $31, R0, ask

await:
	SIGNAL(bridgeData_read, bridgeData_answers)
	TBNZ $31, R0, await

	MOVD  (RSP), R30
	ADD   $16, RSP
	MOVD  $·bridge(SB), R9
	MOVWU bridgeData_answer(R9), R0
	ADD   $bridgeData_lock, R9, R10
	STLRW ZR, (R10)
	RET

unchanged:
	CBZ  R1, yes
	MOVB ZR, (R1)
	B    yes

outputs:
	CBZ   R1, yes
	MOVWU bridgeData_outputs(R9), R10
	MOVW  R10, (R1)

yes:
	MOVD $1, R0
	RET

// void video(const void *frame, unsigned width, unsigned height, size_t pitch)
TEXT video<>(SB), NOSPLIT|NOFRAME, $0
	// With no frame, or an empty one, the last stands.
	CBZ  R0, done
	CBZW R1, done
	CBZW R2, done
	MOVD $·bridge(SB), R9
	MOVD R0, bridgeData_frame(R9)
	MOVW R1, bridgeData_width(R9)
	MOVW R2, bridgeData_height(R9)
	MOVD R3, bridgeData_pitch(R9)
	CMN  $1, R0                     // the frame is on a GPU
	BEQ  done
	MOVD bridgeData_pixels(R9), R10
	CBZ  R10, done

	// The last row may lack its padding.
	SUBW  $1, R2
	MUL   R3, R2
	MOVWU R1, R1
	MOVWU bridgeData_pixelShift(R9), R11
	LSL   R11, R1
	ADD   R1, R2
	MOVD  $const_maxPicture, R11
	CMP   R11, R2
	BHI   done
	MOVD  R0, R1
	MOVD  R10, R0
	MOVD  bridgeData_memcpy(R9), R10
	JMP   (R10)

done:
	RET

// void sample(int16_t left, int16_t right)
TEXT sample<>(SB), NOSPLIT|NOFRAME, $0
	MOVD $·bridge(SB), R9
	MOVD bridgeData_sound(R9), R10
	MOVD bridgeData_soundEnd(R9), R11
	CMP  R11, R10
	BHS  done
	MOVH R0, (R10)
	MOVH R1, 2(R10)
	ADD  $4, R10
	MOVD R10, bridgeData_sound(R9)

done:
	RET

// size_t samples(const int16_t *pairs, size_t count)
TEXT samples<>(SB), NOSPLIT|NOFRAME, $0
	MOVD $·bridge(SB), R9
	MOVD bridgeData_sound(R9), R10
	MOVD bridgeData_soundEnd(R9), R11
	MOVD R1, R2

next:
	CBZ     R2, done
	CMP     R11, R10
	BHS     done
	MOVWU.P 4(R0), R3
	MOVW.P  R3, 4(R10)
	SUB     $1, R2
	B       next

done:
	MOVD R10, bridgeData_sound(R9)
	MOVD R1, R0
	RET

// void poll(void)
TEXT poll<>(SB), NOSPLIT|NOFRAME, $0
	RET

// int16_t input(unsigned port, unsigned device, unsigned index, unsigned id)
TEXT input<>(SB), NOSPLIT|NOFRAME, $0
	CMPW $const_maxPorts, R0
	BHS  nothing
	MOVD $·bridge+bridgeData_pads(SB), R9
	LSLW $const_padShift, R0
	ADD  R0, R9
	ANDW $0xff, R1                        // a subclass reads as its base
	MOVD $1, R11                          // what a held button reads as
	CMPW $const_deviceAnalog, R1
	BEQ  analog
	CMPW $const_deviceJoypad, R1
	BNE  nothing
	CMPW $const_allButtons, R3
	BNE  button
	MOVH padData_buttons(R9), R0
	RET

analog:
	MOVD $0x7fff, R11
	CMPW $const_analogButton, R2
	BEQ  button
	BHI  nothing
	CMPW $1, R3
	BHI  nothing
	ADDW R2<<1, R3, R3
	ADD  R3<<1, R9, R9
	MOVH padData_axes(R9), R0
	RET

button:
	CMPW  $16, R3
	BHS   nothing
	MOVHU padData_buttons(R9), R10
	LSRW  R3, R10
	TBZ   $0, R10, nothing
	MOVD  R11, R0
	RET

nothing:
	MOVD ZR, R0
	RET

// void log(enum retro_log_level level, const char *format, ...)
// With a stream in place of the level, these are the arguments of fprintf.
TEXT log<>(SB), NOSPLIT|NOFRAME, $0
	CMPW $const_logWarning, R0
	BLT  done
	MOVD $·bridge(SB), R9
	MOVD bridgeData_log(R9), R0
	CBZ  R0, done
	MOVD bridgeData_fprintf(R9), R10
	JMP  (R10)

done:
	RET

// time_t time(time_t *also)
TEXT time<>(SB), NOSPLIT|NOFRAME, $0
	MOVD $·bridge(SB), R9
	MOVD bridgeData_now(R9), R10
	CBZ  R0, done
	MOVD R10, (R0)

done:
	MOVD R10, R0
	RET

// void GetSystemTime(SYSTEMTIME *date)
TEXT date<>(SB), NOSPLIT|NOFRAME, $0
	MOVD $·bridge+bridgeData_date(SB), R9
	LDP  (R9), (R10, R11)
	STP  (R10, R11), (R0)
	RET

// int rand(void)
TEXT rand<>(SB), NOSPLIT|NOFRAME, $0
	MOVD  $·bridge+bridgeData_random(SB), R9
	ADD   $generator_ring, R9, R10
	MOVWU generator_next(R9), R1
	SUBW  $const_shortLag, R1, R2
	SUBW  $const_longLag, R1, R3
	ANDW  $const_ringMask, R1
	ANDW  $const_ringMask, R2
	ANDW  $const_ringMask, R3
	MOVWU (R10)(R2<<2), R2
	MOVWU (R10)(R3<<2), R3
	ADDW  R2, R3, R0
	MOVW  R0, (R10)(R1<<2)
	ADDW  $1, R1
	MOVW  R1, generator_next(R9)
	LSRW  $1, R0
	ANDW  $const_randMax, R0
	RET

// void srand(unsigned seed)
TEXT srand<>(SB), NOSPLIT|NOFRAME, $0
	MOVWU R0, R1
	MOVD  $const_commandSeed, R0
	JMP   environment<>(SB)
