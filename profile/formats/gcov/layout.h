/* The numbers that the reader and the writer of GCC's AutoFDO files share. */
#ifndef AFDO_PROFILE_FORMATS_GCOV_LAYOUT_H
#define AFDO_PROFILE_FORMATS_GCOV_LAYOUT_H

/* A file has each of these sections once, in this order. They are too large for an enum. */
#define GCOV_TAG_SUMMARY 0xa8000000U /* from version 3 */
#define GCOV_TAG_NAMES 0xaa000000U
#define GCOV_TAG_FUNCTIONS 0xac000000U
#define GCOV_TAG_MODULES 0xae000000U
#define GCOV_TAG_WORKING_SET 0xaf000000U

enum {
  GCOV_MAGIC = 0x67636461,
  GCOV_WORD = 4, /* bytes */

  GCOV_VERSION_PADDED = 1,          /* a string is measured in words */
  GCOV_VERSION_PACKED = 2,          /* in bytes */
  GCOV_VERSION_SUMMARIZED = 3,      /* adds a summary, the names of files, and time stamps */
  GCOV_VERSION_LEGACY = 0x3430372a, /* "407*", create_gcov's default; laid out as version 1 */

  /* A location is one word: the line offset above the discriminator. */
  GCOV_LINE_SHIFT = 16,
  GCOV_LOCATION_PART_MAX = 0xffff,

  GCOV_NO_FILE = -1, /* as a name's file */
  GCOV_HISTOGRAM_CALL_TARGETS = 7,
  GCOV_WORKING_SET_ENTRIES = 128,
};

#endif
