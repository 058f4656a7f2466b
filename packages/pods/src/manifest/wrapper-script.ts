/** It is statically linked, so a copy runs in any other image too. */
export const busybox = '/opt/belay/busybox';
/** Holds that copy, and the named pipes between each wrapper and the companion container. */
export const wrapperMount = { name: 'belay-wrapper', mountPath: '/var/run/belay' };
/** The wrapper exits with this if the command cannot start, or if the companion has gone. */
export const wrapperFailedCode = 64;

/** The signals that are passed on to the command. */
const signals = 'HUP INT QUIT TERM USR1 USR2';

/**
 * Is process 1 of a step's container, under busybox's shell. It decides nothing: it carries out the orders that the
 * companion writes to the pipe NAME.orders, each ended by a NUL, and answers in lines on NAME.events.
 *
 * - `run STREAMS` runs the command, and answers `exited CODE`. It copies the streams to NAME.stdout and NAME.stderr.
 * - `pack ID PATH` and `read ID PATH` answer `sending ID`, write a tar or the file itself to the pipe NAME.ID, and
 *   answer `sent ID STATUS ERROR`. If there is nothing at the path, they answer `missing ID`.
 * - `exit CODE` ends the container.
 *
 * Arguments: the start of the pipes' paths, the termination message's path, the command.
 */
export const wrapperScript = String.raw`
belay_pipe=$1 belay_termination=$2 belay_box=${wrapperMount.mountPath}/busybox
shift 2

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
    echo "$1: executable file not found in \$PATH" | "$belay_box" tee "$belay_termination" >&2
    exit ${wrapperFailedCode}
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

belay_execute() {
  exec 4>&1 5>&2
  case $belay_rest in *stdout*) belay_help tee "$belay_pipe.stdout" <"$belay_pipe.1" & exec 4>"$belay_pipe.1" ;; esac
  case $belay_rest in *stderr*) belay_help tee "$belay_pipe.stderr" <"$belay_pipe.2" >&2 4>&- & exec 5>"$belay_pipe.2" ;; esac
  # What is started with & can never again take SIGINT or SIGQUIT, and a foreground command would hold up our
  # traps. A process substitution does neither. It tells the command's process id, and then its status.
  exec 6< <(
    exec 2>/dev/null
    trap : ${signals}
    (
      read -r belay_self belay_rest </proc/self/stat
      echo $belay_self
      belay_run "$@" <&3 >&4 2>&5 3<&- 4>&- 5>&- 6<&- 7<&- 8>&-
    )
    echo $?
  )
  exec 4>&- 5>&-
  read -r belay_child <&6
  for belay_signal in ${signals}; do
    trap "kill -$belay_signal $belay_child 2>/dev/null" $belay_signal
  done
  (trap '' ${signals}; read -r belay_status; echo exited ${'$'}{belay_status:-137}) <&6 >&8 &
  belay_await $!
  trap '' ${signals}
}

belay_send() {
  belay_id=${'$'}{belay_rest%% *}
  belay_path=$("$belay_box" realpath -- "${'$'}{belay_rest#* }" 2>/dev/null)
  case $1 in
    pack) [ -e "$belay_path" ] && set -- tar -c -C "${'$'}{belay_path%/*}/" -- "${'$'}{belay_path##*/}" ;;
    read) [ -f "$belay_path" ] && set -- cat "$belay_path" ;;
  esac || { echo missing $belay_id; return; }
  "$belay_box" mkfifo -m 666 "$belay_pipe.$belay_id"
  echo sending $belay_id
  belay_error=$("$belay_box" "$@" 2>&1 >"$belay_pipe.$belay_id")
  echo sent $belay_id $? ${'$'}{belay_error:0:300}
}

set -f
trap 'exit 143' TERM
"$belay_box" mkfifo -m 666 "$belay_pipe.1" "$belay_pipe.2" "$belay_pipe.stdout" "$belay_pipe.stderr" "$belay_pipe.events" "$belay_pipe.orders" 2>/dev/null
exec 3<&0 7<"$belay_pipe.orders" 8>"$belay_pipe.events"
trap '' ${signals}
echo started >&8
while IFS= read -r -d '' belay_order <&7; do
  belay_rest=${'$'}{belay_order#* }
  case $belay_order in
    run*) belay_execute "$@" ;;
    exit*) exit $belay_rest ;;
    *) belay_send ${'$'}{belay_order%% *} >&8 & ;;
  esac
done
exit ${wrapperFailedCode}
`;
