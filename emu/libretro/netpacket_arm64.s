#include "go_asm.h"
#include "textflag.h"

// These keep the rules of callbacks_arm64.s, whose first stub is the environment callback.

GLOBL ·netStubs(SB), RODATA|NOPTR, $16
DATA ·netStubs+0(SB)/8, $send<>(SB)
DATA ·netStubs+8(SB)/8, $pollReceive<>(SB)

// A frame is the return address, 8 bytes to align it, and a structure of 32.
#define FRAME 48
#define DATA_AT 16

#define ASK(command) \
	MOVD $(command&0xFFFF), R0; \
	MOVK $(command&0xFFFF0000), R0; \
	ADD  $DATA_AT, RSP, R1; \
	MOVD $·stubs(SB), R9; \
	MOVD (R9), R10; \
	CALL (R10)

// void send(int flags, const void *data, size_t size, uint16_t client)
TEXT send<>(SB), NOSPLIT|NOFRAME, $0
	SUB  $FRAME, RSP
	MOVD R30, (RSP)
	MOVD R0, (DATA_AT+sendArguments_flags)(RSP)
	MOVD R1, (DATA_AT+sendArguments_data)(RSP)
	MOVD R2, (DATA_AT+sendArguments_size)(RSP)
	MOVD R3, (DATA_AT+sendArguments_client)(RSP)
	ASK(const_commandSend)
	MOVD (RSP), R30
	ADD  $FRAME, RSP
	RET

// void poll_receive(void)
TEXT pollReceive<>(SB), NOSPLIT|NOFRAME, $0
	MOVD  $·netBridge(SB), R9
	MOVD  netBridgeData_news(R9), R10
	LDARW (R10), R10
	MOVBU netBridgeData_busy(R9), R11
	ORRW  R11, R10
	CBZW  R10, idle
	SUB   $FRAME, RSP
	MOVD  R30, (RSP)
	MOVD  ZR, (DATA_AT+netCall_function)(RSP)

next:
	ASK(const_commandPoll)
	TBZ  $0, R0, done
	MOVD (DATA_AT+netCall_first)(RSP), R0
	MOVD (DATA_AT+netCall_second)(RSP), R1
	MOVD (DATA_AT+netCall_third)(RSP), R2
	MOVD (DATA_AT+netCall_function)(RSP), R10
	CALL (R10)
	JMP  next

done:
	MOVD (RSP), R30
	ADD  $FRAME, RSP

idle:
	RET
