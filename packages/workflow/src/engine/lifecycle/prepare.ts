import { locksOf } from '../../spec/locks.ts';
import type { Parameter } from '../../spec/schema.ts';
import type { Routine } from '../coroutines/scheduler.ts';
import { ask } from '../protocol/ask.ts';
import type { RunState } from '../run-state.ts';
import { fromConfigMap } from '../scope/inputs.ts';
import { withLiteralValue } from '../scope/parameters.ts';
import { ownedResourcesOf } from './owned-resources.ts';

/**
 * The key in `status.storedTemplates` for the arguments that were read from ConfigMaps. That is the only part of the
 * status which Argo's CLI keeps on a retry and drops on a resubmit.
 */
const storedArguments = 'belay/arguments';

/**
 * Gets what a workflow needs before its first node: its arguments, its locks and its owned resources. A workflow that
 * `hasStarted` under an earlier engine waits for none of them, so that its running steps are resumed at once.
 */
export function* prepare(
  run: RunState,
  hasStarted: boolean,
  onWaiting: (message: string) => void,
): Routine<void> {
  const { spec, metadata, outbox, globals, owned, mainScope: cancelScope } = run;
  yield* resolveArguments(run);
  globals.addMetadata();
  Object.assign(owned, ownedResourcesOf(run));

  const scope = globals.fresh();
  const locks = locksOf(spec.synchronization, metadata.namespace ?? '', (text) =>
    scope.fill(text, { strict: true }),
  );
  yield* run.locks.acquire({ locks, cancelScope, onWaiting, force: hasStarted });
  const manifests = [...owned.claims, ...owned.budgets];
  if (manifests.length > 0 && !hasStarted)
    yield* ask(outbox, { kind: 'createOwned', manifests }, { id: 'create', cancelScope, onWaiting });
  owned.hasClaims = true;
}

function* resolveArguments(run: RunState): Routine<void> {
  const { spec, library, globals, mainScope: cancelScope } = run;
  const stored = library.imported[storedArguments]?.inputs?.parameters ?? [];
  const parameters: Parameter[] = [];
  for (const parameter of spec.arguments?.parameters ?? []) {
    const { name, value, valueFrom } = parameter;
    if (value !== undefined || valueFrom?.configMapKeyRef === undefined) continue;
    const known = stored.find((found) => found.name === name)?.value;
    const resolved =
      known === undefined
        ? yield* fromConfigMap(run, parameter, globals.fresh(), { id: `argument ${name}`, cancelScope })
        : withLiteralValue(parameter, known);
    globals.setParameter(resolved);
    parameters.push({ name, value: resolved.value });
  }
  if (parameters.length > 0)
    library.add({ [storedArguments]: { name: 'arguments', inputs: { parameters } } });
}
