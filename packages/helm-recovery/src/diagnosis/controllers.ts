// Releases that a controller manages through Helm's library, as Flux does.
import type { History } from '../records/history.ts';
import { objectNamespaceOf } from '../records/lineage.ts';
import { commandsFor } from './commands.ts';
import type { ReleaseProblem } from './problem.ts';

/** For a release whose records are in one namespace and whose objects are in another. */
export function storedElsewhere(history: History): ReleaseProblem | undefined {
  const namespace = objectNamespaceOf(history);
  if (namespace === history.namespace) return undefined;
  const find = commandsFor(history).kubectl('get', 'helmreleases.helm.toolkit.fluxcd.io', '--all-namespaces');
  return {
    reason: `its records are in ${history.namespace} and its objects in ${namespace}, so a controller such as Flux manages it, and Helm would copy the objects to ${history.namespace}`,
    remedy:
      fluxRemedy(history) ??
      `Change it through that controller. For Flux, find its HelmRelease with ${find}, fix or revert that, and run flux reconcile helmrelease NAME --force --reset.`,
  };
}

/** For a release that Helm can change, but that Flux will change back. */
export function managedByController(history: History): ReleaseProblem | undefined {
  const remedy = fluxRemedy(history);
  return remedy
    ? { reason: 'Flux manages this release, and will undo a change made here', remedy }
    : undefined;
}

/** Flux labels each object with the HelmRelease that it came from. */
function fluxRemedy(history: History): string | undefined {
  const manifest = history.revisions.at(-1)?.manifest ?? '';
  const [name, namespace] = ['name', 'namespace'].map(
    (label) =>
      new RegExp(`^ {4}helm\\.toolkit\\.fluxcd\\.io/${label}: "?([\\w.-]+)`, 'm').exec(manifest)?.[1],
  );
  if (name === undefined || namespace === undefined) return undefined;
  const { flux } = commandsFor(history);
  const reconcile = flux('reconcile', 'helmrelease', name, '-n', namespace, '--force', '--reset');
  return `Fix or revert the HelmRelease ${namespace}/${name}, then: ${reconcile}`;
}
