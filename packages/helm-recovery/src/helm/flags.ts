/**
 * Which of Belay's calls to Helm a flag belongs to. `cluster` flags choose the cluster and the identity;
 * `reuse` flags say what becomes of the release's values; `own` flags are carried out by Belay, or ignored.
 */
export type FlagUse =
  | 'cluster'
  | 'every'
  | 'fetch'
  | 'values'
  | 'reuse'
  | 'render'
  | 'upgrade'
  | 'apply'
  | 'own';

export interface FlagRule {
  /** A switch takes a value only after `=`. */
  readonly takes: 'value' | 'path' | 'switch';
  readonly use: FlagUse;
  readonly short?: string;
  /** The one major version that has it. On the other it is ignored with a warning. */
  readonly only?: 3 | 4;
  /** Belay implements the flag itself, or passes it on in another form. */
  readonly translated?: true;
  /** Why it is ignored. */
  readonly ignored?: string;
}

const value = (use: FlagUse, more: Partial<FlagRule> = {}): FlagRule => ({ takes: 'value', use, ...more });
const path = (use: FlagUse, more: Partial<FlagRule> = {}): FlagRule => ({ takes: 'path', use, ...more });
const toggle = (use: FlagUse, more: Partial<FlagRule> = {}): FlagRule => ({ takes: 'switch', use, ...more });
const translated = true;
const colour = "Belay does not show Helm's own output";

/** Every flag of `helm upgrade`, in Helm 3 and 4. */
export const flagRules: ReadonlyMap<string, FlagRule> = new Map(
  Object.entries({
    atomic: toggle('own', { translated }),
    'burst-limit': value('every'),
    'ca-file': path('fetch'),
    'cert-file': path('fetch'),
    'cleanup-on-fail': toggle('own', { ignored: 'it would delete new volumes between attempts' }),
    color: value('own', { ignored: colour }),
    colour: value('own', { ignored: colour }),
    'content-cache': path('every', { only: 4 }),
    'create-namespace': toggle('own', { translated }),
    debug: toggle('own', { ignored: 'it makes Helm print values and Secrets' }),
    'dependency-update': toggle('own', { translated }),
    description: value('upgrade'),
    devel: toggle('fetch'),
    'disable-openapi-validation': toggle('upgrade'),
    'dry-run': toggle('own', { translated }),
    'enable-dns': toggle('render'),
    force: toggle('own', { translated }),
    'force-conflicts': toggle('apply', { only: 4 }),
    'force-replace': toggle('own', { translated }),
    'hide-notes': toggle('own', { translated }),
    'hide-secret': toggle('own', { translated }),
    'history-max': value('own', { translated }),
    'insecure-skip-tls-verify': toggle('fetch'),
    install: toggle('own', { short: 'i', translated }),
    'key-file': path('fetch'),
    keyring: path('fetch'),
    'kube-apiserver': value('cluster'),
    'kube-as-group': value('cluster'),
    'kube-as-user': value('cluster'),
    'kube-ca-file': path('cluster'),
    'kube-context': value('cluster'),
    'kube-insecure-skip-tls-verify': toggle('cluster'),
    'kube-tls-server-name': value('cluster'),
    'kube-token': value('cluster', { translated }),
    kubeconfig: path('cluster'),
    labels: value('upgrade', { short: 'l' }),
    namespace: value('cluster', { short: 'n' }),
    'no-hooks': toggle('apply'),
    output: value('own', { short: 'o', translated }),
    'pass-credentials': toggle('fetch'),
    password: value('fetch', { translated }),
    'plain-http': toggle('fetch'),
    'post-renderer': value('render'),
    'post-renderer-args': value('render'),
    qps: value('every'),
    'recreate-pods': toggle('apply', { only: 3 }),
    'registry-config': path('every'),
    'render-subchart-notes': toggle('upgrade'),
    repo: value('fetch'),
    'repository-cache': path('every'),
    'repository-config': path('every'),
    'reset-then-reuse-values': toggle('reuse'),
    'reset-values': toggle('reuse'),
    'reuse-values': toggle('reuse'),
    'rollback-on-failure': toggle('own', { translated }),
    'server-side': value('apply', { only: 4 }),
    set: value('values'),
    'set-file': value('values', { translated }),
    'set-json': value('values'),
    'set-literal': value('values'),
    'set-string': value('values'),
    'skip-crds': toggle('upgrade'),
    'skip-schema-validation': toggle('render'),
    'take-ownership': toggle('upgrade'),
    timeout: value('apply'),
    username: value('fetch', { translated }),
    values: value('values', { short: 'f', translated }),
    verify: toggle('fetch'),
    version: value('fetch'),
    wait: toggle('own', { translated }),
    'wait-for-jobs': toggle('apply'),
  }),
);
