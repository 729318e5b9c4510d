#include "go_asm.h"
#include "textflag.h"

// These keep the rules of callbacks_amd64.s, whose first stub is the environment callback.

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

GLOBL ·netStubs(SB), RODATA|NOPTR, $16
DATA ·netStubs+0(SB)/8, $send<>(SB)
DATA ·netStubs+8(SB)/8, $pollReceive<>(SB)

// A frame is the 32 bytes that Windows lets a callee use, a structure of 32, and 8 to align it.
#define FRAME 72
#define DATA_AT 32

#define ASK(command) \
	MOVL $command, ARG1; \
	LEAQ DATA_AT(SP), ARG2; \
	MOVQ ·stubs(SB), AX; \
	CALL AX

// void send(int flags, const void *data, size_t size, uint16_t client)
TEXT send<>(SB), NOSPLIT|NOFRAME, $0
	ADJSP $FRAME
	MOVQ  ARG1, (DATA_AT+sendArguments_flags)(SP)
	MOVQ  ARG2, (DATA_AT+sendArguments_data)(SP)
	MOVQ  ARG3, (DATA_AT+sendArguments_size)(SP)
	MOVQ  ARG4, (DATA_AT+sendArguments_client)(SP)
	ASK(const_commandSend)
	ADJSP $-FRAME
	RET

// void poll_receive(void)
TEXT pollReceive<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ    ·netBridge+netBridgeData_news(SB), AX
	MOVBLZX ·netBridge+netBridgeData_busy(SB), R10
	ORL     (AX), R10
	JEQ     idle
	ADJSP   $FRAME
	MOVQ    $0, (DATA_AT+netCall_function)(SP)

next:
	ASK(const_commandPoll)
	TESTB AX, AX
	JEQ   done
	MOVQ  (DATA_AT+netCall_first)(SP), ARG1
	MOVQ  (DATA_AT+netCall_second)(SP), ARG2
	MOVQ  (DATA_AT+netCall_third)(SP), ARG3
	MOVQ  (DATA_AT+netCall_function)(SP), AX
	CALL  AX
	JMP   next

done:
	ADJSP $-FRAME

idle:
	RET
