#include "go_asm.h"
#include "textflag.h"

// These have the C calling convention; callbacks.go says why. They change only
// AX, R10, R11 and the arguments' registers, which both conventions allow.

#ifdef GOOS_windows
#define ARG1 CX
#define ARG2 DX
#define ARG3 R8
#define ARG4 R9
#else
#define ARG1 DI
#define ARG2 SI
#define ARG3 DX
#define ARG4 CX
#endif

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
	LEAQ ·bridge(SB), R10; \
	MOVQ pipe(R10), ARG1; \
	LEAQ bridgeData_answer(R10), ARG2; \
	MOVL $1, ARG3; \
	LEAQ bridgeData_transferred(R10), ARG4; \
	MOVQ $0, 32(SP); \
	MOVQ function(R10), AX; \
	CALL AX

// bool environment(unsigned command, void *data)
TEXT environment<>(SB), NOSPLIT|NOFRAME, $0
	LEAQ ·bridge(SB), R10

	// Cores ask these two every frame.
	CMPL ARG1, $const_envGetVariableUpdate
	JEQ  unchanged
	CMPL ARG1, $const_envGetAudioVideoEnable
	JEQ  outputs

acquire:
	PAUSE
	MOVL  $1, AX
	XCHGL AX, bridgeData_lock(R10)
	TESTL AX, AX
	JNE   acquire
	MOVL  ARG1, bridgeData_command(R10)
	MOVQ  ARG2, bridgeData_data(R10)
	ADJSP $40

ask:
	SIGNAL(bridgeData_write, bridgeData_questions)
	CMPL AX, $-1
	JEQ  ask

await:
	SIGNAL(bridgeData_read, bridgeData_answers)
	CMPL AX, $-1
	JEQ  await

	ADJSP $-40
	LEAQ  ·bridge(SB), R10
	MOVL  bridgeData_answer(R10), AX
	MOVL  $0, bridgeData_lock(R10)
	RET

unchanged:
	TESTQ ARG2, ARG2
	JEQ   yes
	MOVB  $0, (ARG2)
	JMP   yes

outputs:
	TESTQ ARG2, ARG2
	JEQ   yes
	MOVL  bridgeData_outputs(R10), AX
	MOVL  AX, (ARG2)

yes:
	MOVL $1, AX
	RET

// void video(const void *frame, unsigned width, unsigned height, size_t pitch)
TEXT video<>(SB), NOSPLIT|NOFRAME, $0
	// With no frame, or an empty one, the last stands.
	TESTQ ARG1, ARG1
	JEQ   done
	TESTL ARG2, ARG2
	JEQ   done
	TESTL ARG3, ARG3
	JEQ   done
	LEAQ  ·bridge(SB), R10
	MOVQ  ARG1, bridgeData_frame(R10)
	MOVL  ARG2, bridgeData_width(R10)
	MOVL  ARG3, bridgeData_height(R10)
	MOVQ  ARG4, bridgeData_pitch(R10)
	CMPQ  ARG1, $-1                     // the frame is on a GPU
	JEQ   done
	CMPQ  bridgeData_pixels(R10), $0
	JEQ   done

	// The last row may lack its padding.
	MOVL  ARG3, AX
	DECL  AX
	IMULQ ARG4, AX
	MOVQ  ARG1, R11
	MOVL  ARG2, ARG2
	MOVL  bridgeData_pixelShift(R10), CX
	SHLQ  CX, ARG2
	ADDQ  ARG2, AX
	CMPQ  AX, $const_maxPicture
	JHI   done
	MOVQ  bridgeData_pixels(R10), ARG1
	MOVQ  R11, ARG2
	MOVQ  AX, ARG3
	MOVQ  bridgeData_memcpy(R10), AX
	JMP   AX

done:
	RET

// void sample(int16_t left, int16_t right)
TEXT sample<>(SB), NOSPLIT|NOFRAME, $0
	LEAQ ·bridge(SB), R10
	MOVQ bridgeData_sound(R10), R11
	CMPQ R11, bridgeData_soundEnd(R10)
	JCC  done
	MOVW ARG1, (R11)
	MOVW ARG2, 2(R11)
	ADDQ $4, R11
	MOVQ R11, bridgeData_sound(R10)

done:
	RET

// size_t samples(const int16_t *pairs, size_t count)
TEXT samples<>(SB), NOSPLIT|NOFRAME, $0
	LEAQ ·bridge(SB), R10
	MOVQ bridgeData_sound(R10), R11
	MOVQ ARG2, AX

next:
	TESTQ ARG2, ARG2
	JEQ   done
	CMPQ  R11, bridgeData_soundEnd(R10)
	JCC   done
	MOVL  (ARG1), ARG3
	MOVL  ARG3, (R11)
	ADDQ  $4, ARG1
	ADDQ  $4, R11
	DECQ  ARG2
	JMP   next

done:
	MOVQ R11, bridgeData_sound(R10)
	RET

// void poll(void)
TEXT poll<>(SB), NOSPLIT|NOFRAME, $0
	RET

// int16_t input(unsigned port, unsigned device, unsigned index, unsigned id)
TEXT input<>(SB), NOSPLIT|NOFRAME, $0
	XORL AX, AX
	CMPL ARG1, $const_maxPorts
	JCC  done
	LEAQ ·bridge+bridgeData_pads(SB), R10
	SHLL $const_padShift, ARG1
	ADDQ ARG1, R10
	ANDL $0xff, ARG2                      // a subclass reads as its base
	MOVL $1, R11                          // what a held button reads as
	CMPL ARG2, $const_deviceAnalog
	JEQ  analog
	CMPL ARG2, $const_deviceJoypad
	JNE  done
	CMPL ARG4, $const_allButtons
	JNE  button
	MOVWLSX padData_buttons(R10), AX
	RET

analog:
	MOVL $0x7fff, R11
	CMPL ARG3, $const_analogButton
	JEQ  button
	JHI  done
	CMPL ARG4, $1
	JHI  done
	ADDL ARG3, ARG3
	ADDL ARG4, ARG3
	MOVWLSX padData_axes(R10)(ARG3*2), AX
	RET

button:
	CMPL    ARG4, $16
	JCC     done
	MOVWLZX padData_buttons(R10), ARG1
	BTL     ARG4, ARG1
	CMOVLCS R11, AX

done:
	RET

// void log(enum retro_log_level level, const char *format, ...)
// With a stream in place of the level, these are the arguments of fprintf.
TEXT log<>(SB), NOSPLIT|NOFRAME, $0
	CMPL  ARG1, $const_logWarning
	JLT   done
	MOVQ  ·bridge+bridgeData_log(SB), ARG1
	TESTQ ARG1, ARG1
	JEQ   done
	MOVQ  ·bridge+bridgeData_fprintf(SB), R11
	JMP   R11

done:
	RET

// time_t time(time_t *also)
TEXT time<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ  ·bridge+bridgeData_now(SB), AX
	TESTQ ARG1, ARG1
	JEQ   done
	MOVQ  AX, (ARG1)

done:
	RET

// void GetSystemTime(SYSTEMTIME *date)
TEXT date<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ ·bridge+bridgeData_date(SB), AX
	MOVQ AX, (ARG1)
	MOVQ ·bridge+bridgeData_date+8(SB), AX
	MOVQ AX, 8(ARG1)
	RET

// int rand(void)
TEXT rand<>(SB), NOSPLIT|NOFRAME, $0
	LEAQ ·bridge+bridgeData_random(SB), R10
	MOVL generator_next(R10), R11
	LEAL -const_shortLag(R11), ARG1
	LEAL -const_longLag(R11), ARG2
	ANDL $const_ringMask, ARG1
	ANDL $const_ringMask, ARG2
	ANDL $const_ringMask, R11
	MOVL generator_ring(R10)(ARG1*4), AX
	ADDL generator_ring(R10)(ARG2*4), AX
	MOVL AX, generator_ring(R10)(R11*4)
	INCL generator_next(R10)
	SHRL $1, AX
	ANDL $const_randMax, AX
	RET

// void srand(unsigned seed)
TEXT srand<>(SB), NOSPLIT|NOFRAME, $0
	MOVL ARG1, ARG2
	MOVL $const_commandSeed, ARG1
	JMP  environment<>(SB)
