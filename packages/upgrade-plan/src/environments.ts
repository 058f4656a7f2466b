import { BelayError, didYouMean, type Problem } from '@belay/core';
import type { WrittenEnvironment } from './schema.ts';
import { readOverrides, type Overrides, type PlanSoFar } from './settings.ts';

export interface Environment {
  readonly name: string;
  /** The kubeconfig context that it is for. */
  readonly context?: string | undefined;
  /** For the components that name none. */
  readonly namespace?: string | undefined;
  readonly settings: Overrides;
}

export function readEnvironment(
  name: string,
  { components = {}, ...cluster }: WrittenEnvironment,
  plan: PlanSoFar,
): { environment: Environment; problems: Problem[] } {
  const { settings, problems } = readOverrides(components, ['environments', name, 'components'], plan);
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
