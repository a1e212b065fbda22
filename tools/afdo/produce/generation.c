#include "tools/afdo/produce/generation.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

int generation_option(const Command *command, Generation *generation, int option, char **argv) {
  if (option == 'o')
    generation->output = optarg;
  else if (option == 'b')
    vec_push(&generation->arena, &generation->binaries, (BinaryArgument){optarg, NULL});
  else if (option == 'd' && !generation->binaries.count)
    return usage_error(command, "--debug-file must follow its --binary");
  else if (option == 'd')
    generation->binaries.items[generation->binaries.count - 1].debug_path = optarg;
  else if (option == 'f' || option == 'g')
    return format_option(command, option, &generation->write);
  else
    return other_option(command, option, argv);
  return GO_ON;
}

bool generation_prepare(const Generation *generation, Profgen *profgen, Error *error) {
  profgen->for_gcc = generation->write.format == FORMAT_GCOV;
  for (uint32_t i = 0; i < generation->binaries.count; i++) {
    BinaryArgument binary = generation->binaries.items[i];
    if (!profgen_add_binary(profgen, binary.path, binary.debug_path, error))
      return false;
  }
  return console_check_output(generation->output, error);
}

bool generation_finish(const Generation *generation, Profgen *profgen, Error *error) {
  Profile profile = {0};
  bool done = profgen_finish(profgen, &profile, error) &&
              console_save_profile(&profile, generation->output, generation->write, error);
  for (uint32_t i = 0; i < profgen->warnings.count; i++)
    console_warn("%s", profgen->warnings.items[i]);
  if (done && strcmp(generation->output, "-") != 0)
    fprintf(stderr, "afdo: wrote %s: %s of %" PRIu64 " functions\n", generation->output,
            profile.kind.flow_sensitive ? "a flow-sensitive profile"
            : profile.kind.probes       ? "a context-sensitive profile"
            : profgen->for_gcc          ? "a line-based profile for GCC"
                                        : "a line-based profile (there are no probes)",
            profile.summary.function_count);
  profile_free(&profile);
  return done;
}
