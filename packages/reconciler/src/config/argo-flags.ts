// The command line of Argo's controller, as Belay takes it. The controller declares its options from these tables.
import { parseArgs } from 'node:util';

/** Argo takes these from variables such as `ARGO_MANAGED_NAMESPACE` too. */
export const argoFlagsTaken: readonly string[] = [
  'configmap <name>',
  'executor-image <image>',
  'executor-image-pull-policy <Always|IfNotPresent|Never>',
  'loglevel <debug|info|warn|error>',
  'managed-namespace <name>',
  'namespace <name>',
  'namespaced [boolean]',
  'qps <number>',
];

/** Belay has no pools of workers, writes only JSON logs, and refuses each workflow that needs a plugin. */
export const argoFlagsWithoutEffect: readonly string[] = [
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

export const argoConfigMap = 'workflow-controller-configmap';
export const argoProgram = 'workflow-controller';

/** `qps`, of `qps <number>`. */
export function flagNameOf(flag: string): string {
  return flag.replace(/ .*/, '');
}

/** The only values that a flag takes. Undefined if it is not one of a few. */
export function choicesOfFlag(name: string): string[] | undefined {
  const flag = argoFlagsTaken.find((each) => flagNameOf(each) === name);
  return /<(.*\|.*)>/.exec(flag ?? '')?.[1]?.split('|');
}

export function variableOfFlag(name: string): string {
  return `ARGO_${name.toUpperCase().replaceAll('-', '_')}`;
}

/** A boolean as Go writes it, or undefined. */
export function readGoBoolean(text: string): boolean | undefined {
  return /^(true|t|1|false|f|0)$/i.test(text) ? /^[t1]/i.test(text) : undefined;
}

/** Every flag that Argo's controller would have, by name. Those in neither table are there too, and a switch is `true`. */
export function readArgoFlags(
  args: readonly string[],
  env: ReadonlyMap<string, string | undefined>,
): Map<string, string> {
  const known = [...argoFlagsTaken, ...argoFlagsWithoutEffect];
  const flags = new Map<string, string>();
  for (const name of known.map(flagNameOf)) {
    const value = env.get(variableOfFlag(name));
    if (value) flags.set(name, value);
  }
  const valued = known
    .filter((flag) => flag.endsWith('>'))
    .map((flag) => [flagNameOf(flag), { type: 'string' }] as const);
  const options = { ...Object.fromEntries(valued), namespace: { type: 'string', short: 'n' } } as const;
  for (const token of parseArgs({ args: [...args], options, strict: false, tokens: true }).tokens)
    if (token.kind === 'option') flags.set(token.name, token.value?.replace(/^=/, '') ?? 'true');
  return flags;
}

export interface NamespaceFlags {
  readonly namespace?: string | undefined;
  readonly namespaced?: boolean | undefined;
  readonly managedNamespace?: string | undefined;
  readonly isArgoStandIn: boolean;
}

/** The controller's own namespace, and the one whose workflows it runs, if its flags name one. */
export function namespacesOf(
  flags: NamespaceFlags,
  ofKubeconfig: string,
): { own: string; watched: string | undefined } {
  const { namespace, namespaced, managedNamespace, isArgoStandIn } = flags;
  // To Argo, --namespace says where the controller is installed.
  const own = (isArgoStandIn && namespace) || ofKubeconfig;
  if (namespaced) return { own, watched: managedNamespace || namespace || own };
  return { own, watched: isArgoStandIn ? undefined : namespace };
}

/** Argo's own, so that the two never lead at once while one replaces the other. */
export function argoLeaseName(instanceId: string | undefined): string {
  return instanceId ? `workflow-controller-${instanceId}` : 'workflow-controller';
}
