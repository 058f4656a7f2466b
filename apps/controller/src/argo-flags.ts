// Running in the place of Argo's controller, in a Deployment that was written for it.
import { basename } from 'node:path';
import { InvalidArgumentError, Option, type Command } from 'commander';

/** What Argo's flags say, beside those that Belay has under the same names. */
export interface ArgoOptions {
  readonly namespaced?: boolean;
  readonly managedNamespace?: string;
  readonly loglevel?: string;
}

/** Belay has no pools of workers, writes only JSON logs, and refuses each workflow that needs a plugin. */
const withoutEffect = [
  'burst <number>',
  'cron-workflow-workers <number>',
  'gloglevel <number>',
  'log-format <format>',
  'pod-cleanup-workers <number>',
  'pod-workers <number>',
  'workflow-archive-workers <number>',
  'workflow-ttl-workers <number>',
  'workflow-workers <number>',
  'container-runtime-executor <name>',
  'executor-plugins [boolean]',
  'workflow-level-executor-plugins [boolean]',
];

/** Argo takes these from variables such as `ARGO_MANAGED_NAMESPACE` too. */
const sharedFlags = ['configmap', 'executor-image', 'executor-image-pull-policy', 'namespace', 'qps'];

/** Where Argo's manifests probe `/healthz`. */
export const argoHealthPort = 6060;

/** The image has the program under Argo's name too, and Argo's controller cannot be elected without that variable. */
export function standsInForArgo(program: string, env: NodeJS.ProcessEnv): boolean {
  return basename(program) === 'workflow-controller' || env.LEADER_ELECTION_IDENTITY !== undefined;
}

/** In Argo's place, this also gives the other flags Argo's defaults and variables. */
export function addArgoFlags(command: Command, env: NodeJS.ProcessEnv, isStandIn: boolean): void {
  const own = [
    new Option(
      '--namespaced [boolean]',
      "as in Argo: run only the workflows of the controller's namespace",
    ).argParser(booleanOf),
    new Option('--managed-namespace <name>', 'with --namespaced: run those of this namespace instead'),
    new Option('--loglevel <level>').choices(['debug', 'info', 'warn', 'error']).hideHelp(),
  ];
  for (const option of [...own, ...withoutEffect.map((flag) => new Option(`--${flag}`).hideHelp())])
    command.addOption(option);
  if (!isStandIn) return;
  command.setOptionValueWithSource('configmap', 'workflow-controller-configmap', 'default');
  command.setOptionValueWithSource('host', '0.0.0.0', 'default');
  if (env.LEADER_ELECTION_DISABLE === 'true')
    command.setOptionValueWithSource('leaderElection', false, 'default');
  for (const option of command.options.filter(
    (each) => own.includes(each) || sharedFlags.includes(each.name()),
  ))
    option.env(`ARGO_${option.name().toUpperCase().replaceAll('-', '_')}`);
}

export function flagsWithoutEffect(command: Command): string[] {
  const names = withoutEffect.map((flag) => flag.split(' ')[0]);
  return command.options
    .filter(
      (option) =>
        names.includes(option.name()) && command.getOptionValue(option.attributeName()) !== undefined,
    )
    .map((option) => `--${option.name()}`);
}

/** Argo's own, so that the two never lead at once while one replaces the other. */
export function argoLeaseName(instanceId: string | undefined): string {
  return instanceId ? `workflow-controller-${instanceId}` : 'workflow-controller';
}

function booleanOf(text: string): boolean {
  if (/^(true|t|1|false|f|0)$/i.test(text)) return /^[t1]/i.test(text);
  throw new InvalidArgumentError('It must be true or false.');
}
