import { Command, InvalidArgumentError, Option } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { addArgoFlags, flagsWithoutEffect, type ArgoOptions } from './argo-flags.ts';

export { namespacesOf } from '@belay/reconciler';

export interface Options extends ArgoOptions {
  readonly isArgoStandIn: boolean;
  /** The flags of Argo's that were given, and that have no effect. */
  readonly ignored: readonly string[];
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace?: string;
  readonly instanceId?: string;
  readonly configmap?: string;
  readonly executorImage?: string;
  readonly executorImagePullPolicy?: string;
  readonly resourceSteps: 'auto' | 'pod';
  readonly leaderElection: boolean;
  readonly leaderElectionNamespace?: string;
  readonly leaseSeconds: number;
  readonly qps: number;
  readonly host: string;
  readonly port: number;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly insecure?: boolean;
  readonly ssoDelegation: boolean;
  readonly logLevel: string;
}

const positiveNumber = (text: string): number =>
  Number(matching(/^(?!0*\.?0*$)\d*\.?\d+$/, 'a number above 0')(text));
const port = (text: string): number => Number(matching(/^\d{1,5}$/, 'a port')(text));
const leaseSeconds = (text: string): number => Number(matching(/^[1-9]\d{1,2}$/, 'from 10 to 999')(text));
const pullPolicies = ['Always', 'IfNotPresent', 'Never'];
const logLevels = ['debug', 'info', 'warn', 'error'];

/** Exits with status 2 on bad usage. */
export function parseOptions(args: readonly string[], isArgoStandIn = false): Options {
  const command = new Command('belay-controller')
    .description('Runs the Argo Workflows in a cluster.')
    .version(manifest.version, '--version', 'show the version')
    .option('--kubeconfig <file>', 'run outside the cluster, with this kubeconfig')
    .option('--context <name>', 'the kubeconfig context to use')
    .option(
      '-n, --namespace <name>',
      'run only the workflows of this namespace (default: all)',
      matching(/^[a-z\d]([-a-z\d]{0,61}[a-z\d])?$/, 'a namespace'),
    )
    .option(
      '--instance-id <id>',
      'run only workflows with this instance id (default: only those with none)',
      matching(instanceIdPattern, "a label's value"),
    )
    .option(
      '--configmap <[namespace/]name>',
      "Argo's controller ConfigMap, to take settings from",
      matching(/^([^/]+\/)?[^/]+$/, 'NAME or NAMESPACE/NAME'),
    )
    .option('--executor-image <image>', 'the image of belay-executor, for steps that need it')
    .addOption(new Option('--executor-image-pull-policy <policy>', 'when to pull it').choices(pullPolicies))
    .addOption(
      new Option('--resource-steps <where>', 'pod: give every resource step a pod')
        .choices(['auto', 'pod'])
        .default('auto'),
    )
    .option('--no-leader-election', 'lead from the start; only for a single replica')
    .option(
      '--leader-election-namespace <name>',
      "where the Lease is (default: the controller's own namespace)",
    )
    .option(
      '--lease-seconds <number>',
      'how long a standby waits for a leader that has gone silent',
      leaseSeconds,
      10,
    )
    .option(
      '--qps <number>',
      'requests a second to the API server, those of steps included',
      positiveNumber,
      500,
    )
    .option(
      '--host <address>',
      'the address for the API, the dashboard, /healthz, /readyz and /metrics',
      '127.0.0.1',
    )
    .option('--port <number>', 'their port; 0 picks a free one', port, 9090)
    .option('--tls-cert <file>', 'serve HTTPS with this certificate, read again when it changes')
    .option('--tls-key <file>', 'its key')
    .addOption(
      new Option('--insecure', 'serve the API and the dashboard in plain HTTP beyond loopback').conflicts(
        'tlsCert',
      ),
    )
    .addOption(
      new Option(
        '--sso-delegation',
        'under single sign-on, also use the rules of the namespace that a request is about',
      )
        .default(process.env.SSO_DELEGATE_RBAC_TO_NAMESPACE === 'true', 'SSO_DELEGATE_RBAC_TO_NAMESPACE')
        .conflicts('namespace'),
    )
    .addOption(
      new Option('--log-level <level>', 'the least that is logged').choices(logLevels).default('info'),
    )
    .addHelpText(
      'after',
      '\nExamples:\n  belay-controller --kubeconfig ~/.kube/config --no-leader-election\n  belay-controller --instance-id belay --configmap argo/workflow-controller-configmap',
    )
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2));
  addArgoFlags(command, process.env, isArgoStandIn);
  const options = command.parse(args, { from: 'user' }).opts<Options>();
  if ((options.tlsCert === undefined) !== (options.tlsKey === undefined))
    command.error('error: give both --tls-cert and --tls-key');
  if (/argoexec/.test(options.executorImage ?? ''))
    command.error("error: --executor-image names Argo's executor. Give it the image of belay-executor.");
  const ignored = [
    ...flagsWithoutEffect(command),
    ...(options.managedNamespace && !options.namespaced ? ['--managed-namespace'] : []),
  ];
  return { ...options, logLevel: options.loglevel ?? options.logLevel, isArgoStandIn, ignored };
}

export const instanceIdPattern = /^[a-z\d]([-\w.]{0,61}[a-z\d])?$/i;

function matching(pattern: RegExp, what: string): (text: string) => string {
  return (text) => {
    if (pattern.test(text)) return text;
    throw new InvalidArgumentError(`It must be ${what}.`);
  };
}
