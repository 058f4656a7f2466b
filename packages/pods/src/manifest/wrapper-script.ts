import { maxOutputBytes } from '@belay/workflow';

/** Starts the termination message and each log line of a report. */
export const reportPrefix = 'belay-report-v1';

/** The signals that are passed on to the command. */
const signals = 'HUP INT QUIT TERM USR1 USR2';

/**
 * Runs a step's command under busybox's shell, and reports its result and output files. The report goes in
 * the termination message or, when it does not fit there, at the end of the log.
 *
 * Arguments: the folder that holds busybox, the termination message's path, its size limit, whether to
 * keep standard output, the number of files, the files, the command.
 */
export const wrapperScript = String.raw`
belay_dir=$1 belay_termination=$2 belay_room=$3 belay_result=$4 belay_count=$5
shift 5
belay_box=$belay_dir/busybox
belay_index=0
while [ $belay_index -lt $belay_count ]; do
  printf %s "$1" >"$belay_dir/path$belay_index"
  belay_index=$((belay_index + 1))
  shift
done

belay_run() {
  # The shell would prefer its own applet to the image's program of the same name.
  belay_program=$1
  case $1 in */*) ;; *)
    belay_program=
    belay_rest=$PATH:
    while [ -z "$belay_program" ] && [ -n "$belay_rest" ]; do
      belay_file=${'$'}{belay_rest%%:*}/$1 belay_rest=${'$'}{belay_rest#*:}
      [ -f "$belay_file" ] && [ -x "$belay_file" ] && belay_program=$belay_file
    done
  esac
  if [ ! -f "$belay_program" ] || [ ! -x "$belay_program" ]; then
    echo "$1: executable file not found" | "$belay_box" tee "$belay_termination" >&2
    exit 64
  fi
  shift
  set -- "$belay_program" "$@"
  # The shell drops variables with names such as discovery.type.
  while IFS= read -r -d '' belay_entry; do
    case ${'$'}{belay_entry%%=*} in *[!A-Za-z0-9_]* | [0-9]*) set -- "$belay_entry" "$@" ;; esac
  done </proc/$$/environ
  exec "$belay_box" env -- "$@"
}

# The command may signal its whole process group, which these helpers are in.
belay_help() {
  trap '' ${signals}
  exec "$belay_box" "$@"
}
belay_await() {
  while kill -0 $1 2>/dev/null; do wait $1; done
}

exec 3<&0 4>&1 5>&2
if $belay_result; then
  "$belay_box" mkfifo "$belay_dir/out" "$belay_dir/copy"
  belay_help tail -c ${maxOutputBytes + 1} <"$belay_dir/copy" >"$belay_dir/result" &
  belay_tail=$!
  belay_help tee "$belay_dir/copy" <"$belay_dir/out" &
  belay_tee=$!
  exec 4>"$belay_dir/out"
fi
# What is started with & can never again take SIGINT or SIGQUIT, and a foreground command would hold up our
# traps. A process substitution does neither. It tells the command's process id, and then its status.
exec 6< <(
  exec 2>/dev/null
  trap : ${signals}
  (
    read -r belay_self belay_rest </proc/self/stat
    echo $belay_self
    belay_run "$@" <&3 >&4 2>&5 3<&- 4>&- 5>&-
  )
  echo $?
)
exec 4>&-
read -r belay_child <&6
for belay_signal in ${signals}; do
  trap "kill -$belay_signal $belay_child 2>/dev/null" $belay_signal
done
belay_help head -n 1 <&6 >"$belay_dir/status" &
belay_await $!
read -r belay_status <"$belay_dir/status" || belay_status=137

if $belay_result; then
  # A process left in the background may hold standard output open for ever.
  ("$belay_box" sleep 2; kill -KILL $belay_tee) >/dev/null 2>&1 &
  belay_await $belay_tail 2>/dev/null
fi

belay_add() {
  [ -f "$2" ] && "$belay_box" head -c $3 <"$2" >"$belay_dir/part" || return 0
  echo "$1 $("$belay_box" wc -c <"$belay_dir/part")"
  "$belay_box" cat "$belay_dir/part"
}
{
  belay_add message "$belay_termination" 512
  belay_add result "$belay_dir/result" ${maxOutputBytes + 1}
  belay_index=0
  while [ $belay_index -lt $belay_count ]; do
    belay_add $belay_index "$("$belay_box" cat "$belay_dir/path$belay_index")" ${maxOutputBytes + 2}
    belay_index=$((belay_index + 1))
  done
} | "$belay_box" gzip | "$belay_box" base64 -w 4000 >"$belay_dir/report"

if [ "$("$belay_box" wc -c <"$belay_dir/report")" -le $belay_room ]; then
  echo "${reportPrefix} here $("$belay_box" cat "$belay_dir/report")" >"$belay_termination"
else
  echo "${reportPrefix} log $("$belay_box" wc -l <"$belay_dir/report")" >"$belay_termination"
  echo
  "$belay_box" sed "s/^/${reportPrefix} /" "$belay_dir/report"
fi
exit $belay_status
`;
