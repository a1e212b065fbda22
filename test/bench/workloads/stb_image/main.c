/* Decodes images to RGBA, and prints a checksum of each. Usage: stb_image ROUNDS FILE... */
#define STB_IMAGE_IMPLEMENTATION
#include <stb/stb_image.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Two running sums, so that checking costs little beside decoding. */
static uint64_t checksum(const uint32_t *pixels, size_t count) {
  uint64_t sum = 0, sum_of_sums = 0;
  for (size_t i = 0; i < count; i++) {
    sum += pixels[i];
    sum_of_sums += sum;
  }
  return sum_of_sums;
}

int main(int argc, char **argv) {
  for (int i = 2; i < argc; i++) {
    unsigned long long check = 0;
    for (int left = atoi(argv[1]); left > 0; left--) {
      int width, height, channels;
      void *pixels = stbi_load(argv[i], &width, &height, &channels, STBI_rgb_alpha);
      if (!pixels) {
        fprintf(stderr, "%s: %s\n", argv[i], stbi_failure_reason());
        return 1;
      }
      check += checksum(pixels, (size_t)width * height);
      stbi_image_free(pixels);
    }
    printf("%s %llu\n", argv[i], check);
  }
  return 0;
}
