// How Argo lays one spec, or one template, over another. These work on documents, before their shape is checked.
import {
  entriesOf,
  isJsonObject,
  listAt,
  objectAt,
  overlay,
  textAt,
  type Json,
  type JsonObject,
} from '@belay/core';
import { bodiesOf, bodyFields } from '../templates/schemas.ts';
import { templatePodFields } from './pod-schema.ts';
import { givenFields } from './unsupported-fields.ts';

/** A Workflow's spec over its WorkflowTemplate's, or either over the controller's defaults. */
export function specOver(base: JsonObject, own: JsonObject): JsonObject {
  const given = Object.fromEntries(
    entriesOf(own).filter(([field, value]) => value !== '' && field !== 'templates'),
  );
  const merged = overlay(base, { ...given, arguments: undefined, hooks: undefined });
  // Merging two templates or two hooks would mix their bodies.
  const templates = byName(listAt(own, 'templates'), listAt(base, 'templates'), (mine) => mine);
  const hooks = { ...objectAt(base, 'hooks'), ...objectAt(own, 'hooks') };
  const argumentsOf = (spec: JsonObject, kind: string): Json[] => listAt(spec, 'arguments', kind);
  const parameters = byName(argumentsOf(base, 'parameters'), argumentsOf(own, 'parameters'), parameterOver);
  const artifacts = byName(argumentsOf(own, 'artifacts'), argumentsOf(base, 'artifacts'), (mine) => mine);
  const unlessEmpty = <T extends Json>(value: T): T | undefined =>
    Object.keys(value ?? {}).length > 0 ? value : undefined;
  return {
    ...merged,
    templates: unlessEmpty(templates),
    hooks: unlessEmpty(hooks),
    arguments: {
      ...objectAt(own, 'arguments'),
      parameters: unlessEmpty(parameters),
      artifacts: unlessEmpty(artifacts),
    },
  };
}

/** A value or a source in `over` replaces both of those in `under`. */
function parameterOver(under: JsonObject, over: JsonObject): JsonObject {
  const hasValue = over.value !== undefined || over.valueFrom !== undefined;
  return { ...under, ...(hasValue && { value: undefined, valueFrom: undefined }), ...over };
}

/** The items of `first`, then the items of `second` with other names. `both` merges two items of one name. */
function byName(
  first: readonly Json[],
  second: readonly Json[],
  both: (a: JsonObject, b: JsonObject) => JsonObject,
): Json[] {
  const others = new Map(second.map((item) => [textAt(item, 'name'), item]));
  const names = new Set(first.map((item) => textAt(item, 'name')));
  const merged = first.map((item) => {
    const other = others.get(textAt(item, 'name'));
    return isJsonObject(item) && isJsonObject(other) ? both(item, other) : item;
  });
  return [...merged, ...second.filter((item) => !names.has(textAt(item, 'name')))];
}

/** Applies the `templateDefaults` that mean something to its kind to a template, and to its inline templates. */
export function withTemplateDefaults(template: Json, defaults: JsonObject | undefined): Json {
  if (defaults === undefined || !isJsonObject(template)) return template;
  const [body] = bodiesOf(template);
  const fits = (field: string): boolean => {
    if (field === 'name' || bodyFields.includes(field)) return field === body;
    if (body === 'steps' || body === 'dag')
      return (
        !/imeout$|^activeDeadlineSeconds$|^daemon$/.test(field) && !Object.hasOwn(templatePodFields, field)
      );
    return (
      field !== 'parallelism' &&
      field !== 'failFast' &&
      (body !== 'suspend' || !Object.hasOwn(templatePodFields, field))
    );
  };
  const under = Object.fromEntries(entriesOf(defaults).filter(([field]) => fits(field)));
  const over = Object.fromEntries(
    givenFields(template).flatMap((field) => (field in under ? [[field, template[field]]] : [])),
  );
  const inMembers = (members: Json): Json =>
    Array.isArray(members)
      ? members.map(inMembers)
      : isJsonObject(members) && members.inline
        ? { ...members, inline: withTemplateDefaults(members.inline, defaults) }
        : members;
  const merged = {
    ...template,
    ...overlay(under, { ...over, daemon: template.daemon, failFast: template.failFast }),
  };
  const dag = objectAt(merged, 'dag');
  return {
    ...merged,
    steps: merged.steps && inMembers(merged.steps),
    dag: dag?.tasks ? { ...dag, tasks: inMembers(dag.tasks) } : merged.dag,
  };
}
