import { BelayError, didYouMean, errorAt, type FieldPath, type Json, type Problem } from '@belay/core';
import type { PlanComponent } from '@belay/plan-components';
import type { WrittenEnvironment } from './schema.ts';
import { checkSettings, readSettings, withSettings, type Settings } from './settings.ts';

export interface Environment {
  readonly name: string;
  /** The kubeconfig context that it is for. */
  readonly context?: string | undefined;
  /** For the components that name none. */
  readonly namespace?: string | undefined;
  /** By component id. */
  readonly settings: ReadonlyMap<string, Settings>;
}

interface PlanSoFar {
  readonly document: Json;
  readonly components: readonly PlanComponent[];
  /** Gives a reference's id, and reports one that has none. */
  readonly resolve: (reference: string, path: FieldPath) => string;
}

export function readEnvironment(
  name: string,
  { components: written = {}, ...cluster }: WrittenEnvironment,
  { document, components, resolve }: PlanSoFar,
): { environment: Environment; problems: Problem[] } {
  const settings = new Map<string, Settings>();
  const problems = Object.entries(written).flatMap(([reference, fields]) => {
    const at = ['environments', name, 'components', reference];
    const id = resolve(reference, at);
    if (settings.has(id)) return errorAt(at, `'${id}' is here twice. Merge the two.`);
    const own = readSettings(fields, document, at);
    settings.set(id, own);
    const component = components.find((found) => found.id === id);
    return component ? checkSettings(withSettings(component, own), own, at) : [];
  });
  return { environment: { name, ...cluster, settings }, problems };
}

/** Without a name, `default`. A plan that has only others must not run with the settings of none. */
export function findEnvironment(
  all: readonly Environment[],
  name: string | undefined,
): Environment | undefined {
  const found = all.find((environment) => environment.name === (name ?? 'default'));
  if (found !== undefined || (name === undefined && all.length === 0)) return found;
  const names = all.map((environment) => environment.name);
  const choices =
    names.length > 0
      ? `Choose one with --environment: ${names.join(', ')}.`
      : 'It has none: leave the option out.';
  throw name === undefined
    ? new BelayError('Usage', 'the plan has environments, and none is chosen', { remedy: choices })
    : new BelayError('Usage', `the plan has no environment '${name}'`, {
        remedy: didYouMean(name, names) ?? choices,
      });
}
