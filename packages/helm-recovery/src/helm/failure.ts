import { commandsFor } from '../diagnosis/commands.ts';
import type { ReleaseProblem } from '../diagnosis/problem.ts';
import type { History } from '../records/history.ts';

export interface FailureFacts {
  /** What Helm wrote to standard error. */
  readonly stderr: string;
  readonly killed: boolean;
  /** Whether the API server was away at some time while Helm ran. */
  readonly outage: boolean;
  /** Whether Helm failed to record how its revision ended. */
  readonly leftPending: boolean;
  /** API groups that are registered but not answering. */
  readonly unavailableGroups: readonly string[];
}

/**
 * `interrupted` can be tried again at once, `transient` after a pause, and `contested` once the records
 * have been read again. `input` is permanent, and the user's to fix.
 */
export type FailureClass = 'interrupted' | 'transient' | 'contested' | 'permanent' | 'input';

const anyOf = (...phrases: readonly string[]): RegExp => new RegExp(phrases.join('|'), 'i');

const input = anyOf(
  'failed to parse ',
  'failed parsing --set',
  'unknown (shorthand )?flag',
  'invalid argument ".*" for "-',
  'parse error at \\(',
  'found in Chart.yaml, but missing in charts',
  'system reserved label name',
);
const permanent = anyOf(
  'is invalid:',
  'field is immutable',
  'invalid ownership metadata',
  'Apply failed with \\d+ conflict',
  'invalid client update option',
  '\\S+ "[^"]+" already exists',
  'execution error at \\(',
  "values don't meet the specifications",
  'BackoffLimitExceeded',
  'denied the request',
);
/** An API server that has just started gives these errors until it has loaded its roles, tokens and certificates. */
const refusal = anyOf('is forbidden: User', 'x509: ', 'asked for the client to provide credentials');
const contested = anyOf(
  'another operation .* is in progress',
  'release: already exists',
  'has no deployed releases',
  'cannot re-?use a name',
  'the object has been modified',
);
const transient = anyOf(
  'connection refused',
  'connection reset by peer',
  'broken pipe',
  'currently unable to handle the request',
  'http2: (client connection lost|server sent GOAWAY)',
  '(:|unexpected) EOF',
  'etcdserver: (request timed out|leader changed|too many requests|no leader)',
  'no endpoints available',
  'unable to retrieve the complete list of server APIs',
  'i/o timeout',
  'TLS handshake timeout',
  'no route to host',
  'too many requests',
  'unable to return a response in the time allotted',
  'apiserver (is shutting down|not ready)',
  'bad gateway|service unavailable|gateway time-?out',
  'failed calling webhook.*(deadline exceeded|timeout)',
);

/** Helm also logs errors that are not fatal. Only the text after `Error:` says why it ended. */
export function finalError(stderr: string): string {
  return (/^Error: ([^]*)/m.exec(stderr)?.[1] ?? stderr).trim();
}

/** The error on one line, cut short: Helm repeats the same complaint for every object that it could not write. */
export function oneLine(error: string): string {
  const text = error
    .replace(/^(UPGRADE|INSTALLATION) FAILED: |\s*Use --debug flag[^]*/g, '')
    .replace(/\s*\n\s*/g, ' ');
  return text.length > 1000 ? `${text.slice(0, 1000)}…` : text;
}

/** Whether the chart and its values are at fault, rather than anything in the cluster. */
export function isRenderError(error: string): boolean {
  return (
    input.test(error) ||
    /execution error at|template: |values don't meet|YAML parse error|requires kubeVersion/.test(error)
  );
}

/** Whether Helm could not store the release's record for its size. The API server and etcd each have a limit. */
export function isTooLarge(error: string): boolean {
  return /create: failed to create: .*(Too long|too large|larger than max)/.test(error);
}

export function isInputError(stderr: string): boolean {
  return input.test(finalError(stderr));
}

export function isTransient(stderr: string): boolean {
  return transient.test(finalError(stderr));
}

/** Whatever is not recognised is permanent, unless the API server was away. */
export function classify({
  stderr,
  killed,
  outage,
  leftPending,
  unavailableGroups,
}: FailureFacts): FailureClass {
  const error = finalError(stderr);
  if (killed) return 'interrupted';
  if (input.test(error)) return 'input';
  if (permanent.test(error)) return 'permanent';
  if (contested.test(error)) return 'contested';
  if (outage) return 'interrupted';
  if (refusal.test(error)) return 'permanent';
  if (/context canceled/i.test(error)) return 'interrupted';
  const missingGroup = /no matches for kind "\w+" in version "([^"/]+)\//.exec(error)?.[1];
  if (missingGroup !== undefined) return unavailableGroups.includes(missingGroup) ? 'transient' : 'permanent';
  return transient.test(error) || leftPending ? 'transient' : 'permanent';
}

/** The objects of which an error says that a field cannot be changed. */
export function immutableObjects(error: string): { kind: string; name: string }[] {
  const refusals =
    /(\w+)(?:\.[\w.]+)? "([\w.-]+)" is invalid: (?:(?! is invalid: ).)*?(?:is immutable|may not change|Forbidden: [^:]*updates)/gs;
  return [...error.matchAll(refusals)].map(([, kind = '', name = '']) => ({ kind, name }));
}

export function isTimeout(error: string): boolean {
  return (
    /context deadline exceeded|timed out waiting for the condition/.test(error) &&
    !/failed calling webhook/.test(error)
  );
}

/** Recognises the failures that have a specific remedy. It quotes nothing from the error but an object's name. */
export function knownCause(
  error: string,
  history: History,
  verb: 'upgrade' | 'rollback' = 'upgrade',
): ReleaseProblem | undefined {
  const { belay, kubectl } = commandsFor(history);
  const job = /jobs\.batch \\?"([-\w.]+)\\?" already exists/.exec(error)?.[1];
  if (job !== undefined) {
    return {
      reason: `the hook Job ${job} was left by an earlier run`,
      remedy: `If its work is over, delete it and repeat the ${verb}: ${kubectl('delete', 'job', job)}`,
    };
  }
  if (/Apply failed with \d+ conflict/.test(error)) {
    return {
      reason: 'another writer owns a field that the chart sets',
      remedy:
        verb === 'rollback'
          ? `To take the field over: ${belay('rollback', history.name, '--force-conflicts')}`
          : `A rollback would fail the same way. To take the field over: ${belay('upgrade', history.name, 'CHART', '--force-conflicts')}`,
    };
  }
  if (/current release manifest[^]*no matches for kind/.test(error)) {
    return {
      reason: 'its stored manifest uses an API that the cluster no longer serves',
      remedy: `Rewrite the stored manifest, then repeat the ${verb}: ${belay('recover', history.name, '--migrate-apis')}`,
    };
  }
  const [fixed] = immutableObjects(error).filter(({ kind }) =>
    /^(Job|Pod|Deployment|DaemonSet|Service|\w*RoleBinding)$/.test(kind),
  );
  if (fixed !== undefined) {
    return {
      reason: `a field of ${fixed.kind} ${fixed.name} cannot be changed`,
      remedy: `Undo that change; or, if it can be away for a moment, delete it and repeat the ${verb}: ${kubectl('delete', fixed.kind.toLowerCase(), fixed.name)}`,
    };
  }
  if (/is forbidden: User/.test(error)) {
    return {
      reason: 'a right was missing',
      remedy: `Grant the right that Helm was refused, and repeat the ${verb}.`,
    };
  }
  return undefined;
}
