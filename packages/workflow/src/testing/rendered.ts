// What a step was asked to do, in the fields that an expectation has for it.
import { listAt, parseYaml, textAt, valueAt, type Json, type JsonObject } from '@belay/core';
import type { Step } from '../templates/kinds.ts';
import type { ResourceStep } from '../templates/resource/step.ts';

/** The documents of a manifest, with each `List` opened. Throws if it is not YAML. */
export function manifestsOf({ manifest = '' }: ResourceStep): Json[] {
  return parseYaml(manifest).flatMap(({ value }) =>
    textAt(value, 'kind') === 'List' ? listAt(value, 'items') : [value],
  );
}

export function renderedOf(step: Step): JsonObject {
  switch (step.kind) {
    case 'resource': {
      const manifests = manifestsOf(step);
      const manifest = manifests.length > 1 ? manifests : manifests[0];
      return { cluster: step.cluster, action: step.action, manifest, flags: step.flags ?? [] };
    }
    case 'container': {
      const containers = new Map(step.containers.map(({ name, spec }) => [name, containerOf(spec)]));
      return { ...containers.get('main'), source: step.source, containers: Object.fromEntries(containers) };
    }
    case 'helm':
      return { cluster: step.cluster, helm: step.settings };
    case 'http': {
      const { method, url, body } = step;
      const headers = step.headers.map(({ name, value, secret }): [string, Json] => [
        name,
        value ?? { secretKeyRef: secret },
      ]);
      return { http: { method, url, body, headers: Object.fromEntries(headers) } };
    }
    default:
      return {};
  }
}

function containerOf(spec: JsonObject): JsonObject {
  const env = listAt(spec, 'env').map((variable): [string, Json] => [
    textAt(variable, 'name') ?? '',
    valueAt(variable, 'valueFrom') ?? valueAt(variable, 'value') ?? '',
  ]);
  return {
    ...spec,
    command: [...listAt(spec, 'command'), ...listAt(spec, 'args')],
    env: Object.fromEntries(env),
  };
}
