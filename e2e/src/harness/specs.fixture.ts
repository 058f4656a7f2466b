/** A template without its name. */
export type Body = Record<string, unknown>;

export const pod = { container: { image: 'example.invalid/work', command: ['work'] } };
export const pause = { suspend: {} };

export function configMap(name: string, data = {}) {
  const metadata = name.endsWith('-') ? { generateName: name } : { name };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata, data };
}

export function resourceStep(action: string, manifest: object, more = {}) {
  return { resource: { action, manifest: JSON.stringify(manifest), ...more } };
}

/** A name that ends in a hyphen is a `generateName`. */
export const create = (name: string) => resourceStep('create', configMap(name));

/** Waits until the ConfigMap's `state` is `open`, and fails if it is `broken`. */
export const gate = (name: string) =>
  resourceStep('get', configMap(name), {
    successCondition: 'data.state == open',
    failureCondition: 'data.state == broken',
  });

/** A spec whose steps run one after another. Each has a template of its own name. */
export function sequence(steps: Record<string, Body>, more = {}) {
  const named = Object.entries(steps).map(([name, body]) => ({ name, ...body }));
  const main = { name: 'main', steps: named.map(({ name }) => [{ name, template: name }]) };
  return { entrypoint: 'main', templates: [main, ...named], ...more };
}

/** A spec that runs one template many times at once. Each node holds a copy of `padding`. */
export function fanOut(count: number, body: Body, padding = '') {
  const steps = Array.from({ length: count }, (_, index) => ({ name: `s${index}`, template: 'one' }));
  const inputs = { parameters: [{ name: 'padding', value: padding }] };
  return {
    entrypoint: 'main',
    templates: [
      { name: 'main', steps: [steps] },
      { name: 'one', inputs, ...body },
    ],
  };
}
