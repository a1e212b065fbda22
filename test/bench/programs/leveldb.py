"""LevelDB, trained on writes and point reads."""

from harness.program import LARGE, WORKLOADS, Program, Recipe, Work

# A static function's unique name holds a hash of its source's path. CMake makes that absolute, so
# every build compiles from the one $SOURCE.
BUILD = """
CC=clang CXX=clang++ cmake -S "$SOURCE" -B out -G Ninja -DCMAKE_CXX_FLAGS="$FLAGS -DNDEBUG" \
  -DCMAKE_PROJECT_INCLUDE="$SOURCE/driver.cmake" -DLEVELDB_BUILD_{TESTS,BENCHMARKS}=OFF \
  -DHAVE_{SNAPPY,CRC32C,TCMALLOC}=OFF
cmake --build out --parallel 1 --target driver
"""


def _drive(name: str, arguments: str, amount: int, is_trained_kind: bool = False) -> Work:
    return Work(name, f"bin/leveldb data {arguments} {{n}}", amount, is_trained_kind, "rm -rf data")


LEVELDB = Program(
    "leveldb",
    packages=["cmake", "ninja-build"],
    source=Recipe(sorted((WORKLOADS / "leveldb").iterdir()), debian_source="leveldb"),
    build=BUILD,
    binary="out/driver",
    inputs=[],
    training=_drive("training", "store 1", 1000000),
    works=[
        _drive("writes and reads", "store 2", 100000, is_trained_kind=True),
        _drive("scans of snapshots", "scan 2", 5000),
        _drive("batches and recovery", "recover 2", 28),
    ],
    group=LARGE,
)
