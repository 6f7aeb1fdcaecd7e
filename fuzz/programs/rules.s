# A seed for x86-64: unwind rules that compilers seldom write. It never runs.
	.text
	.globl main
main:
	.cfi_startproc
	.cfi_undefined rip
	call realigned
after_main:
	.cfi_endproc

realigned:
	.cfi_startproc
	push %rbp
	.cfi_remember_state
	.cfi_escape 0x0f, 3, 0x76, 0x78, 0x06	# the frame address is *(rbp - 8)
	.cfi_escape 0x10, 6, 2, 0x76, 0		# rbp is at rbp
	call stub
after_realigned:
	.cfi_restore_state
	.cfi_register rbx, r12
	.cfi_escape 0x14, 13, 1			# r13 is the frame address less 8
	ret
	.cfi_endproc

stub:
	.cfi_startproc
	# rsp + 8 + ((rip & 15) >= 11) << 3, as in a PLT
	.cfi_escape 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22
	.fill 4, 1, 0x90
	.cfi_escape 0x16, 3, 6, 0x31, 0x12, 0x28, 0, 0, 0x96	# a branch
	.fill 4, 1, 0x90
	.cfi_endproc

signal_return:
	.cfi_startproc
	.cfi_signal_frame
	.cfi_escape 0x0f, 3, 0x77, 16, 0x06
	.cfi_escape 0x10, 16, 2, 0x77, 24
	mov $15, %rax
	syscall
	.cfi_endproc

	.section .stack, "a"
	.rept 6
	.quad after_realigned, 0x7000010, 0x7000040, signal_return, after_main
	.endr
