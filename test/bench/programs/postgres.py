"""PostgreSQL, trained as a server under pgbench."""

from harness.program import LARGE, WORKLOADS, Program, Recipe, Work

CONFIGURE = """
./configure --prefix=/postgres --without-readline --without-zlib \
  CC=clang CFLAGS=-O0 AR=llvm-ar RANLIB=llvm-ranlib
"""

# An unoptimised installation, for its data files and for the programs that are not measured.
INSTALLATION = f"""{CONFIGURE}
make -C src/backend generated-headers
for part in backend backend/snowball timezone pl/plpgsql interfaces/libpq \
    bin/initdb bin/pgbench bin/psql; do
  make -C src/$part install DESTDIR="$PWD/.root"
done
rm -r ./*
mv .root/postgres/bin tools
mv .root/postgres/* .
"""

SETTINGS = """
listen_addresses = ''
fsync = off
autovacuum = off
max_parallel_workers_per_gather = 0
work_mem = 64MB
timezone = 'UTC'
"""

# Under a time limit, in case the server has failed.
CONNECT = """export LD_LIBRARY_PATH=lib PGHOST="$PWD" PGDATABASE=postgres &&
timeout 300 sh -c 'until tools/psql -c "" 2>/dev/null; do sleep 0.05; done'"""

SETUP = f"""
export LD_LIBRARY_PATH=lib
cp -R tools bin # the server finds its files from a folder of that name
bin/initdb --no-sync --no-locale --encoding=UTF8 --wal-segsize=1 template
echo "{SETTINGS}" >>template/postgresql.conf
bin/postgres -D template -k "$PWD" &
trap 'kill $!; wait $!; rm -r bin' EXIT
{CONNECT}
tools/pgbench --initialize --scale=2
"""

NEW_DATA = "rm -rf data && cp -R ../inputs/template data && chmod 700 data"
SERVER = 'exec bin/postgres -D data -k "$PWD"'
PGBENCH = "tools/pgbench --no-vacuum >/dev/null"
BALANCE = "tools/psql -c 'SELECT sum(abalance), max(abalance) FROM pgbench_accounts'"

# Without a client, the builds run in whole time slices, and do not evict each other's code at
# every request.
SINGLE = "bin/postgres --single -j -D data -c exit_on_error=on postgres"
SELECTS = "seq {n} | awk '{ print \"SELECT abalance, bid FROM pgbench_accounts WHERE aid =\", \
$1 * 7919 % 200000 + 1, \";\\n\" }'"


def _script(name: str, amount: int) -> Work:
    command = f"for _ in $(seq {{n}}); do cat {name}.sql ; done | {SINGLE}"
    return Work(name, command, amount, prepare=NEW_DATA)


POSTGRES = Program(
    "postgres",
    packages=["make", "bison", "flex", "perl", "bzip2"],
    source=Recipe(
        debian_source="postgresql-15", script=CONFIGURE + "make -C src/backend generated-headers"
    ),
    build='make -C src/backend COPT="$FLAGS"',
    binary="src/backend/postgres",
    inputs=[
        Recipe(debian_source="postgresql-15", script=INSTALLATION),
        Recipe(sorted((WORKLOADS / "postgres").glob("*.sql"))),
    ],
    setup=SETUP,
    training=Work(
        "training",
        SERVER,
        18000,
        prepare=NEW_DATA,
        client=f"""{CONNECT} && {PGBENCH} --random-seed=1 -t {{n}} &&
            {PGBENCH} --random-seed=1 --select-only -t $((5 * {{n}}))""",
    ),
    works=[
        Work(
            "TPC-B, with pgbench",
            SERVER,
            400,
            is_trained_kind=True,
            prepare=NEW_DATA,
            client=f"{CONNECT} && {PGBENCH} --random-seed=2 -t {{n}} && {BALANCE}",
        ),
        Work("point selects", f"{SELECTS} | {SINGLE}", 14000, True, NEW_DATA),
        _script("reports", 1),
        _script("documents", 1),
    ],
    group=LARGE,
)
