#include "cli/command_output.h"

#include "base/cleanup.h"
#include "base/output.h"
#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>

enum { STREAMS = 3, KEPT_BYTES = 1 << 20, PIECE_BYTES = 1 << 16 };

struct command_output {
	int terminals[STREAMS]; /* copies of the streams that were diverted, or -1 */
	int fd;
	GString *kept;
	bool cut;
};

struct kiln_error *command_output_divert(struct command_output **result)
{
	int ends[2];
	AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (nothing < 0 || pipe2(ends, O_CLOEXEC) != 0)
		return error_errno(errno, "cannot take the command's output");
	struct command_output *output = *result = g_new(struct command_output, 1);
	*output = (struct command_output){.fd = ends[0], .kept = g_string_new(NULL)};
	fcntl(output->fd, F_SETFL, O_NONBLOCK);
	for (int fd = 0; fd < STREAMS; fd++) {
		output->terminals[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, STREAMS) : -1;
		if (output->terminals[fd] >= 0)
			dup2(fd == STDIN_FILENO ? nothing : ends[1], fd);
	}
	close(ends[1]);
	return NULL;
}

void command_output_restore(struct command_output *output)
{
	for (int fd = 0; fd < STREAMS; fd++) {
		if (output->terminals[fd] >= 0)
			dup2(output->terminals[fd], fd);
		close_if_open(&output->terminals[fd]);
	}
}

int command_output_fd(const struct command_output *output)
{
	return output->fd;
}

void command_output_drain(struct command_output *output)
{
	if (output->fd < 0)
		return;
	char piece[PIECE_BYTES];
	ssize_t size = read(output->fd, piece, sizeof piece);
	if (size == 0) {
		close(output->fd);
		output->fd = -1;
	}
	g_string_append_len(output->kept, piece, MAX(size, 0));
	if (output->kept->len > (size_t)2 * KEPT_BYTES) {
		g_string_erase(output->kept, 0, (gssize)(output->kept->len - KEPT_BYTES));
		output->cut = true;
	}
}

void command_output_finish(struct command_output *output)
{
	if (!output)
		return;
	command_output_drain(output);
	close_if_open(&output->fd);
	write_all(isatty(STDOUT_FILENO) ? STDOUT_FILENO : STDERR_FILENO, output->kept->str,
		  output->kept->len);
	if (output->cut)
		cli_note("That is the end of the command's output; redirect it to keep all of it.");
	g_string_free(output->kept, true);
	g_free(output);
}
