kiln-maps(1)

# NAME

kiln-maps - print an address space, or resolve an address or name in it

# SYNOPSIS

*kiln maps* [_OPTION_...] [_PID_|*kernel*|_FILE_] [_ADDRESS_|_NAME_...]

# DESCRIPTION

Prints the mappings of a running process, of the running kernel, or of a process
in the profile _FILE_, which is *profile.kiln* by default. Code has its build ID
and the source of its symbols:

[[ *lines*
:[ DWARF: functions, inline frames and lines
|  *names*
:  a symbol table or kallsyms
|  *exports*
:  a stripped file: only exported names
|  *no file*, *wrong file*
:  no file with that build ID could be opened
|  *restricted*
:  kernel addresses were hidden

With an _ADDRESS_, in hexadecimal, or the _NAME_ of a function, variable or
mapped file, it prints the address, the symbol and the lines there.

A profile shows the mappings that the process had at its end. It holds no kernel
addresses, so there they count from the start of the image or module. Where the
binary is gone, only functions with samples can be resolved.

# OPTIONS

*-p*, *--pid* _PID_
	This process. In a profile, the default is the one with the most samples.

*-k*, *--kernel*
	The kernel, its modules and its BPF programs.

*-i*, *--input* _FILE_
	Look in this profile. With *-p* or *-k*, a first argument that ends in
	*.kiln* or *.data* does the same.

*--json*
	Print an object with *maps*, or with *matches*. Addresses are strings.

*--symfs* _DIR_
	Look for a profile's binaries under _DIR_ in place of /.

*--debug-dir* _DIR_
	Also look for debug files, *vmlinux* and *.ko* files in _DIR_. It may be
	repeated.

# EXAMPLES

```
kiln maps 1234
kiln maps 1234 malloc 0x7f24ec04e050
sudo kiln maps kernel vfs_read
kiln maps -p 1234 profile.kiln
```

# EXIT STATUS

1 if the target, or any address or name, is not found, 2 for wrong usage.

# SEE ALSO

*kiln*(1), *kiln-symbolize*(1), *kiln-doctor*(1)
