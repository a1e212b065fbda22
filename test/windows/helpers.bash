# shellcheck shell=bash
# Sourced by the tests of windows, in their own folder.

# within SECONDS COMMAND...: waits until the command succeeds.
within() {
  local tries=$(($1 * 20))
  until "${@:2}"; do
    ((tries--)) || return 1
    sleep 0.05
  done
}

end_service() {
  [[ -z ${service:-} ]] || kill -KILL "$service" 2>/dev/null || true
  service=
  rm -f pid
}

# A second service runs in the folder "second".
end_second() {
  [[ -z ${second:-} ]] || kill -KILL "$second" 2>/dev/null || true
  second=
  rm -f second/pid
}

await_second() {
  within 20 test -s second/pid
  second=$(<second/pid)
}

leave() {
  (($? == 0)) || [[ ! -e log ]] || cat log >&2
  end_service
  end_second
  [[ -z ${shared:-} ]] || rm -rf "$shared"
  # This trap takes the place of the one that fails a test for a sanitizer's report.
  if [[ -n ${sanitizer_logs:-} ]] && cat "$sanitizer_logs".* 2>/dev/null; then exit 1; fi
}
trap leave EXIT

# start COMMAND...: ends any service, starts this one, and sets $service to its process id.
start() {
  end_service
  "$@" </dev/null >service.log 2>&1 &
  started=$!
  disown
  await_service
}

# The same for `unshare --fork`, inside which the service has another id.
start_inside() {
  end_service
  "$@" </dev/null >service.log 2>&1 &
  started=$!
  disown
  within 20 test -s pid
  service=$(pgrep -P "$started")
}

await_service() {
  within 20 test -s pid
  service=$(<pid)
}

# Moves to a folder that every user can enter, with the files so far and a copy of afdo.
share() {
  shared=$(mktemp -d /tmp/afdo-test-XXXXXX)
  cp ./* "$(type -P afdo)" "$(dirname "$(type -P afdo)")/afdo-sampler.so" "$shared"
  chmod -R a+rwX "$shared"
  PATH=$shared:$PATH
  cd "$shared" || return
}

as_nobody() {
  setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

as_ordinary_user() {
  if ((EUID == 0)); then as_nobody "$@"; else "$@"; fi
}

# How many seconds give a service enough CPU time for a few samples, on this machine as it is now.
moment() {
  awk -v cores="$(nproc)" '{ seconds = 1 + int($1 / cores); print (seconds < 6 ? seconds : 6) }' /proc/loadavg
}

# window OPTION...: records the service for a moment, into the text profile p.
window() {
  rm -f p
  afdo record --pid "$service" --duration "$(moment)" --period 4 --format text -o p "$@"
}

is_awake() {
  grep -qE ' rwxp | rw-s ' "/proc/$service/maps"
}

is_asleep() {
  [[ -e /proc/$service ]] && ! is_awake && [[ ! -e /dev/shm/afdo-window-$service ]]
}

started_process() {
  echo "$started"
}

# count_lines PID: how many channels a recorder has.
count_lines() {
  grep -cE ' rw-s .* /(dev/shm|tmp)/' "/proc/$1/maps"
}

# has_written N: whether the file "log" tells of so many files.
has_written() {
  (($(grep -c 'afdo: wrote' log) >= $1))
}
