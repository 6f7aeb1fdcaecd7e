/* flame_graph COMMAND...: records a command and writes flame.svg. */
#include <kiln/kiln.h>

#include <stdio.h>

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	struct kiln_recording_options options = {.size = sizeof options,
						 .command = (const char *const *)argv + 1};
	struct kiln_recording *recording = NULL;
	struct kiln_profile *profile = NULL;
	struct kiln_error *error = kiln_recording_start(&options, &recording);
	if (!error)
		error = kiln_recording_run(recording, &profile);
	if (!error)
		error = kiln_profile_write(profile, "svg", "flame.svg");
	if (error) {
		fprintf(stderr, "%s\n", kiln_error_message(error));
		return 1;
	}
	printf("%zu samples\n", kiln_profile_get_info(profile).sample_count);
	kiln_profile_destroy(profile);
	kiln_recording_destroy(recording);
	return 0;
}
