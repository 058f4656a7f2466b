import { createInterface } from 'node:readline';
import { describeWritten, prepareRotation, type RotationRequest } from '@belay/certificates';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { readClusterFlags } from '../helm/cluster.ts';
import { readPolicy, usage, type PolicyOptions } from '../helm/policy.ts';
import { listenForInterrupts } from '../interrupts.ts';
import { loadPlan, type PlanFileOptions } from '../plans/load.ts';
import { warnOnce } from '../plans/warnings.ts';
import { table } from '../table.ts';
import type { Terminal } from '../terminal.ts';
import { openPlanCluster } from './cluster.ts';

export interface RotateOptions extends PlanFileOptions, PolicyOptions {
  readonly only?: readonly string[] | undefined;
  readonly renewCa?: string | undefined;
  readonly ca?: string | undefined;
  readonly serviceAccountKey?: boolean | undefined;
  readonly finish?: boolean | undefined;
  readonly ignoreNodes?: boolean | undefined;
  readonly ignoreTokens?: boolean | undefined;
  readonly writeValues?: boolean | undefined;
  readonly yes?: boolean | undefined;
  readonly dryRun?: boolean | undefined;
}

export async function rotate(
  args: string[],
  options: RotateOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  const line = readClusterFlags(args);
  const [request, policy] = [requestOf(options), readPolicy(options)];
  const { plan, target, reject } = await loadPlan(options, line, terminal);
  await using cluster = await openPlanCluster(target, line, plan, terminal);
  await using rotation = await prepareRotation(cluster, plan, {
    ...policy,
    request,
    reject,
    planFile: options.plan,
    writeValues: options.writeValues,
    onProgress: (message) => terminal.note(message),
    onDiff: (lines) => terminal.note(lines.join('\n')),
    onWarning: (warning) => warnOnce(terminal, warning),
  });
  const { phases, resumed, written } = rotation;
  const { dryRun = false } = options;
  const report = (result: object, text: readonly string[]): ExitStatus => {
    if (options.output === 'json')
      terminal.json({ dryRun, resumed, phases, written, ...result, warnings: terminal.warnings });
    else terminal.result(text);
    return exitStatus.done;
  };
  const agenda = phases.flatMap(({ name, steps }) => [
    `Phase ${name}:`,
    ...steps.map((step) => `  - ${step}`),
  ]);
  agenda.push(...written.map((file) => `Write ${describeWritten(file)}`));
  if (resumed && phases.length > 0)
    agenda.unshift('An earlier run began this. It continues with the same keys, and skips what is done.');
  if (dryRun) return report({}, agenda.length > 0 ? agenda : ['There is nothing to do.']);

  if (agenda.length > 0) terminal.note(agenda.join('\n'));
  if (agenda.length > 0 && !options.yes) await confirm(cluster.access.endpoint.server, terminal);
  using interrupts = listenForInterrupts();
  interrupts.first.addEventListener('abort', () =>
    terminal.note('Stopping. Run the same command again to continue.'),
  );
  const result = await rotation.run(interrupts.first);
  const rows = result.certificates.map(({ name, notAfter, fingerprint }) => [
    name,
    notAfter.slice(0, 10),
    fingerprint,
  ]);
  return report(result, [
    ...(rows.length > 0 ? table([['CERTIFICATE', 'EXPIRES', 'SHA-256'], ...rows]) : []),
    ...result.written.map((file) => `Wrote ${describeWritten(file)}.`),
    result.next
      ? `The old ${options.serviceAccountKey ? 'key' : 'authority'} is still trusted. Once nothing depends on it: ${result.next} --plan ${options.plan}${options.environment ? ` -e ${options.environment}` : ''}${options.context ? ` --context ${options.context}` : ''}${options.writeValues ? ' --write-values' : ''}`
      : 'Done.',
  ]);
}

function requestOf(options: RotateOptions): RotationRequest {
  const { only, renewCa, ca, serviceAccountKey, finish, ignoreNodes, ignoreTokens } = options;
  const given = Object.entries({
    '--only': only,
    '--renew-ca': renewCa,
    '--ca': ca,
    '--service-account-key': serviceAccountKey,
    '--finish': (ca ?? serviceAccountKey) === undefined ? finish : undefined,
  });
  const flags = given.flatMap(([flag, value]) => (value === undefined ? [] : flag));
  if (flags.length > 1) throw usage(`${flags.join(' and ')} cannot be used together`, 'Give one.');
  if (ignoreNodes && !finish) throw usage('--ignore-nodes has no meaning here', 'Add --finish.');
  if (ignoreTokens && !finish) throw usage('--ignore-tokens has no meaning here', 'Add --finish.');
  if ((ignoreTokens && ca) || (ignoreNodes && serviceAccountKey))
    throw usage(
      '--ignore-nodes goes with --ca, and --ignore-tokens with --service-account-key',
      'Leave it out.',
    );
  if (finish) return { kind: 'finish', authority: ca, serviceAccountKey, ignoreNodes, ignoreTokens };
  if (serviceAccountKey) return { kind: 'serviceAccountKey' };
  if (ca !== undefined) return { kind: 'replace', authority: ca };
  return renewCa === undefined ? { kind: 'leaves', only } : { kind: 'renew', authority: renewCa };
}

/** End of input counts as no. */
async function confirm(server: string, terminal: Terminal): Promise<void> {
  terminal.stderr.write(terminal.paint(`Go ahead on ${server}? [y/N] `));
  const lines = createInterface({ input: process.stdin });
  const answer = await lines[Symbol.asyncIterator]()
    .next()
    .finally(() => lines.close());
  if (!process.stdin.isTTY) terminal.note('');
  if (!answer.done && /^y(es)?$/i.test(answer.value.trim())) return;
  throw usage('not confirmed; nothing was changed', 'Answer yes, or add --yes.');
}
