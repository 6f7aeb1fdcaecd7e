kiln-completions(1)

# NAME

kiln-completions - print a shell's completion script

# SYNOPSIS

*kiln completions* *bash*|*zsh*|*fish*

# DESCRIPTION

Prints a script that completes Kiln's commands and options. An installed Kiln
has these in place already. For one that is not installed, in bash:

	source <(kiln completions bash)

# SEE ALSO

*kiln*(1)
