# A seed: Go's tables for three functions, as a real Go program has a megabyte of them. The layout is
# that of Go 1.20 if NEW is 1, and otherwise that of 1.18.
	.text
	.globl main
main:	.fill 27, 1, 0x90
	call work
work:	.fill 27, 1, 0x90
	call switch
switch:	.fill 32, 1, 0x90
end:

	.macro function entry, name, flags
	.long \entry - main, \name - names, 0, 0, sp - programs, file - programs, line - programs, 3, 0
	.if NEW
	.long 10
	.endif
	.byte 0, \flags, 0, 4
	.long 0, 0, inlines - programs
	.long -1, -1, -1, 0
	.endm

	.section .gopclntab, "a"
table:	.long 0xfffffff0 + NEW
	.byte 0, 0, 1, 8
	.quad 3, 2, main, names - table, units - table, files - table, programs - table
	.quad functions - table
names:	.asciz "runtime.goexit"
name1:	.asciz "main.(*T[go.shape.int]).work"
name2:	.asciz "runtime.systemstack"
name3:	.asciz "main.tiny"
units:	.long 0, 8
files:	.asciz "main.go", "asm.s"
programs: .byte 0
sp:	.byte 2, 4, 32, 28, 0
file:	.byte 2, 16, 2, 16, 0
line:	.byte 22, 8, 2, 8, 3, 16, 0
inlines: .byte 0, 8, 2, 8, 2, 16, 0
functions:
	.long 0, first - functions, work - main, second - functions, switch - main, third - functions
	.long end - main
first:	function main, names, 1
second:	function work, name1, 0
third:	function switch, name2, 2

	.data
	.quad table, names
	.fill 20, 8, 0
	.quad main
	.fill 15 + 2 * NEW, 8, 0
	.quad tree
tree:	.irp called_at, 2, 10
	.fill 3 - 2 * NEW, 4, 0
	.long name3 - names, \called_at
	.fill NEW, 4, 5
	.endr

	.section .stack, "a"
	.rept 8
	.quad work - 1, 0x7000030, 0x7000040, switch - 1, main + 1
	.endr
