"""Redis, trained as a cache."""

from harness.program import LARGE, WORKLOADS, Program, Recipe, Work
from harness.runner import DEBIAN_PYTHON

SERVER = "exec bin/redis --port 0 --unixsocket socket --save '' --loglevel warning"


def _serve(name: str, requests: str, batches: int, is_trained_kind: bool = False) -> Work:
    client = f"{DEBIAN_PYTHON} -S client.py socket {requests}.resp {{n}}"
    return Work(name, SERVER, batches, is_trained_kind, client=client)


REDIS = Program(
    "redis",
    packages=["make", "python3"],
    source=Recipe(debian_source="redis"),
    # jemalloc has a configure of its own, and DEBUG is otherwise -g.
    build="""make -C src redis-server CC=clang AR=llvm-ar MALLOC=libc DEBUG= USE_SYSTEMD=no \
        CFLAGS="$FLAGS" LDFLAGS="$FLAGS" """,
    binary="src/redis-server",
    inputs=[Recipe(sorted((WORKLOADS / "redis").glob("*.py")), f"{DEBIAN_PYTHON} -B traffic.py")],
    training=_serve("training", "training", 70000),
    works=[
        _serve("cache", "cache", 4000, is_trained_kind=True),
        _serve("sorted sets", "rankings", 2800),
        _serve("Lua scripts", "scripts", 500),
        _serve("streams and bitmaps", "events", 2200),
    ],
    group=LARGE,
)
