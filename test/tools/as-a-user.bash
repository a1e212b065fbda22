# shellcheck shell=bash
# . as-a-user.bash BUILD [NAME]: installs afdo from that build folder, and enters a copy of the working
# folder. Both are outside the checkout, and are removed when the test ends.
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
cmake --install "$1" --prefix "$outside/prefix" >/dev/null &&
  cp -r . "$outside/${2:-project}" &&
  cd "$outside/${2:-project}" &&
  export PATH=$outside/prefix/bin:${PATH#"$1:"}
