import { randomUUID } from 'node:crypto';
import { BelayError, didYouMean, isJsonObject, listAt, objectAt, textAt, type JsonObject } from '@belay/core';
import { generatedName } from '@belay/kube';
import { timestamp, type Workflow } from '@belay/workflow';

/** What the command line changes in a Workflow, as `argo submit` would. */
export interface Overrides {
  readonly parameters: ReadonlyMap<string, string>;
  readonly entrypoint: string | undefined;
}

/** `name=value` pairs; the last value of a name stands. */
export function readParameters(pairs: readonly string[]): Map<string, string> {
  return new Map(
    pairs.map((pair, index) => {
      const [, name, value] = /^([-\w]+)=(.*)$/s.exec(pair) ?? [];
      if (name !== undefined && value !== undefined) return [name, value];
      // Not quoted, since it may be a password that lost its name.
      throw new BelayError('Usage', `parameter number ${index + 1} is not of the form NAME=VALUE`, {
        remedy: "Write it as -p name=value, with only letters, digits, '-' and '_' in the name.",
      });
    }),
  );
}

/** Parameters keep their places, so that a problem's path still leads to the right line. */
export function withOverrides(document: JsonObject, { parameters, entrypoint }: Overrides): JsonObject {
  const spec = objectAt(document, 'spec');
  if (spec === undefined) return document;
  const started = entrypoint === undefined ? spec : { ...spec, entrypoint };
  if (parameters.size === 0) return { ...document, spec: started };

  const declared = declaredNames(document);
  const replaced = listAt(spec, 'arguments', 'parameters').map((parameter) => {
    const value = parameters.get(textAt(parameter, 'name') ?? '');
    if (value === undefined || !isJsonObject(parameter)) return parameter;
    const { valueFrom: _replaced, ...rest } = parameter;
    return { ...rest, value };
  });
  const added = [...parameters].flatMap(([name, value]) => (declared.includes(name) ? [] : { name, value }));
  const all = { ...objectAt(spec, 'arguments'), parameters: [...replaced, ...added] };
  return { ...document, spec: { ...started, arguments: all } };
}

/** A warning for each given parameter that the document does not declare, and the whole workflow's `text` never mentions. */
export function unusedParameters(
  document: JsonObject,
  text: string,
  { parameters }: Pick<Overrides, 'parameters'>,
): string[] {
  const declared = declaredNames(document);
  const undeclared = [...parameters.keys()].filter((name) => !declared.includes(name));
  return undeclared
    .filter(
      (name) => !new RegExp(`parameters(\\.|\\[\\W+)${name.replace(/[^-\w]/g, '.')}(?![-\\w])`).test(text),
    )
    .map(
      (name) => `the workflow has no parameter '${name}'. ${didYouMean(name, declared) ?? 'It is unused.'}`,
    );
}

function declaredNames(document: JsonObject): string[] {
  return listAt(document, 'spec', 'arguments', 'parameters').flatMap((item) => textAt(item, 'name') ?? []);
}

/** What the API server would have filled in. The uid is always new, so no run adopts another's objects. */
export function identityFor(
  { metadata }: Workflow,
  namespace: string,
): Record<'name' | 'namespace' | 'uid' | 'creationTimestamp', string> {
  const uid = randomUUID();
  const name = metadata.name || generatedName(metadata.generateName ?? '', uid);
  return { name, namespace, uid, creationTimestamp: timestamp(Date.now()) };
}
