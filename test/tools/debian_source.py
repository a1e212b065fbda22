"""debian_source.py CACHE PACKAGE: prints the path of a Debian source package's upstream tarball."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "bench"))

from harness.cache import Cache  # noqa: E402
from harness.debian import upstream_tarball  # noqa: E402

print(upstream_tarball(sys.argv[2], Cache(Path(sys.argv[1]))))
