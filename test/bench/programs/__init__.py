"""The programs of the suite."""

from programs.binutils import AS, OBJDUMP
from programs.cpython import CPYTHON
from programs.leveldb import LEVELDB
from programs.postgres import POSTGRES
from programs.redis import REDIS
from programs.small import D_PROGRAMS, DUKTAPE, JSON, STB_IMAGE, XPRESSIVE
from programs.sqlite import SQLITE

LARGE = [POSTGRES, CPYTHON, SQLITE, REDIS, LEVELDB]
SMALL = [DUKTAPE, JSON, STB_IMAGE, XPRESSIVE, AS, OBJDUMP]
PROGRAMS = {program.name: program for program in [*LARGE, *SMALL, *D_PROGRAMS]}
CLANG_PROGRAMS = {program.name: program for program in [*LARGE, *SMALL]}
