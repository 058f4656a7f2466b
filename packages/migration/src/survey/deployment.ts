// What Argo's Deployment says of its controller. It does no I/O.
import {
  entriesOf,
  listAt,
  metadataOf,
  objectAt,
  textAt,
  textsIn,
  valueAt,
  type JsonObject,
} from '@belay/core';
import { argoConfigMap, argoProgram, namespacesOf, readArgoFlags, readGoBoolean } from '@belay/reconciler';

export interface ArgoController {
  readonly deployment: JsonObject;
  readonly podSpec: JsonObject;
  readonly container: JsonObject;
  /** A variable whose value could not be read is undefined. */
  readonly env: ReadonlyMap<string, string | undefined>;
  readonly flags: ReadonlyMap<string, string>;
  /** Where its ConfigMap, its Lease and the Secrets of its settings are. */
  readonly ownNamespace: string;
  /** The only namespace that its flags let it watch. */
  readonly watched: string | undefined;
  readonly configMap: string;
  readonly account: { readonly namespace: string; readonly name: string };
}

/** The container that runs Argo's controller, if the Deployment has one. */
export function controllerContainerIn(deployment: JsonObject): JsonObject | undefined {
  const containers = listAt(deployment, 'spec', 'template', 'spec', 'containers');
  return objectAt(
    containers.find((container) => {
      const program =
        textAt(container, 'command', 0) ?? textAt(container, 'image')?.replace(/(:[^/]*)?(@.*)?$/, '');
      // Bitnami's image, for one, is argo-workflow-controller.
      return new RegExp(`(^|/)(argo-)?${argoProgram}$`).test(program ?? '');
    }),
  );
}

/** The names of the ConfigMaps that its variables come from. */
export function configMapsOf(container: JsonObject): Set<string> {
  return new Set([
    ...listAt(container, 'envFrom').flatMap((source) => textAt(source, 'configMapRef', 'name') ?? []),
    ...listAt(container, 'env').flatMap(
      (entry) => textAt(entry, 'valueFrom', 'configMapKeyRef', 'name') ?? [],
    ),
  ]);
}

export function readController(
  deployment: JsonObject,
  container: JsonObject,
  configMaps: ReadonlyMap<string, JsonObject | undefined>,
): ArgoController {
  const { namespace = '' } = metadataOf(deployment);
  const env = environmentOf(container, namespace, configMaps);
  const words = [...listAt(container, 'command').slice(1), ...listAt(container, 'args')];
  const flags = readArgoFlags(
    textsIn(words).map((word) => expanded(word, env)),
    env,
  );
  const { own, watched } = namespacesOf(
    {
      namespace: flags.get('namespace'),
      namespaced: readGoBoolean(flags.get('namespaced') ?? ''),
      managedNamespace: flags.get('managed-namespace'),
      isArgoStandIn: true,
    },
    namespace,
  );
  const podSpec = objectAt(deployment, 'spec', 'template', 'spec') ?? {};
  const configMap = flags.get('configmap') ?? argoConfigMap;
  const account = { namespace, name: textAt(podSpec, 'serviceAccountName') || 'default' };
  return { deployment, account, podSpec, container, env, flags, ownNamespace: own, watched, configMap };
}

function environmentOf(
  container: JsonObject,
  namespace: string,
  configMaps: ReadonlyMap<string, JsonObject | undefined>,
): Map<string, string | undefined> {
  const env = new Map<string, string | undefined>();
  for (const source of listAt(container, 'envFrom')) {
    const configMap = configMaps.get(textAt(source, 'configMapRef', 'name') ?? '');
    for (const [name, value] of entriesOf(objectAt(configMap, 'data') ?? {}))
      env.set(`${textAt(source, 'prefix') ?? ''}${name}`, textAt(value));
  }
  for (const entry of listAt(container, 'env')) {
    const from = valueAt(entry, 'valueFrom');
    const configMap = configMaps.get(textAt(from, 'configMapKeyRef', 'name') ?? '');
    const fetched =
      textAt(from, 'fieldRef', 'fieldPath') === 'metadata.namespace'
        ? namespace
        : textAt(configMap, 'data', textAt(from, 'configMapKeyRef', 'key') ?? '');
    env.set(textAt(entry, 'name') ?? '', from ? fetched : expanded(textAt(entry, 'value') ?? '', env));
  }
  return env;
}

/** As the kubelet fills `$(NAME)`. One that it does not know stays. */
function expanded(text: string, env: ReadonlyMap<string, string | undefined>): string {
  return text.replace(/\$\$|\$\(([^)]*)\)/g, (whole, name?: string) =>
    name === undefined ? '$' : (env.get(name) ?? whole),
  );
}
