// A namespace's LimitRange or quota may refuse the resources that our containers have by default. The controller may
// not be allowed to read either, so it goes by what the refusal says.
import {
  isJsonObject,
  listAt,
  objectAt,
  overlay,
  sameJson,
  textAt,
  valueAt,
  type Json,
  type JsonObject,
} from '@belay/core';
import type { PodSettings } from '../environment.ts';
import { assistantResources, defaultResources } from './executor-container.ts';

/** For a quota that demands limits. */
const limits = { cpu: '1', memory: '256Mi' };

const outOfRange =
  /(?:minimum|maximum) (cpu|memory) usage per Container|(cpu|memory) max limit to request ratio per Container|less than or equal to (cpu|memory) limit/g;

/** The pod with our containers changed so as to pass. Undefined if the refusal is not about what we chose. */
export function fitResources(
  pod: JsonObject,
  refusal: string,
  { executor }: PodSettings,
): JsonObject | undefined {
  if (executor.resources !== undefined) return undefined;
  const named = new Set([...refusal.matchAll(outOfRange)].flatMap((match) => match.slice(1)));
  const fit = (container: Json): Json => {
    if (!isJsonObject(container) || container.image !== executor.image) return container;
    let resources = objectAt(container, 'resources') ?? {};
    for (const name of ['cpu', 'memory'] as const) {
      const isOurs = [defaultResources, assistantResources].some(
        ({ requests }) => textAt(resources, 'requests', name) === requests[name],
      );
      // What is left out, the LimitRange fills in.
      if (isOurs && named.has(name))
        resources = overlay(resources, {
          requests: { [name]: null },
          limits: resources.limits && { [name]: null },
        });
      else if (
        new RegExp(`must specify .*limits\\.${name}`).test(refusal) &&
        valueAt(resources, 'limits', name) === undefined
      )
        resources = overlay(resources, { limits: { [name]: limits[name] } });
    }
    return { ...container, resources };
  };
  const spec = objectAt(pod, 'spec') ?? {};
  const fitted = {
    ...spec,
    containers: listAt(spec, 'containers').map(fit),
    initContainers: spec.initContainers && listAt(spec, 'initContainers').map(fit),
  };
  return sameJson(spec, fitted) ? undefined : { ...pod, spec: fitted };
}
