import { parseDuration, type JsonObject } from '@belay/core';
import type { Field } from '../../check/field.ts';
import { describeCycle, orderOrCycle } from '../../check/graph.ts';
import { checkNames } from '../../check/names.ts';
import { fillMap } from '../../spec/fill.ts';
import { containerNamesOf } from '../../spec/pod.ts';
import type { Template } from '../../spec/schema.ts';
import { annotationIn, readCount, resultAnnotation } from '../../spec/settings.ts';
import type { TemplateKind } from '../kind.ts';

export interface StepContainer {
  readonly name: string;
  readonly spec: JsonObject;
  /** The containers that have to succeed before its command starts. */
  readonly dependencies: readonly string[];
}

export interface ContainerStep {
  readonly kind: 'container';
  /** Only `main`, unless the template is a `containerSet`. */
  readonly containers: readonly StepContainer[];
  /** For a `containerSet`: how often each command is tried, and the milliseconds between tries. */
  readonly set?: { readonly tries: number; readonly pause: number } | undefined;
  /** The source of a `script` template, if it has any. */
  readonly source: string | undefined;
  /** Whether anything uses the standard output of `main`. With `tail`, its end is enough. */
  readonly result: boolean | 'tail';
  /** Whether later steps start as soon as the container is ready. */
  readonly daemon?: boolean | undefined;
  /** The output parameters that are read from files. */
  readonly files: readonly {
    readonly name: string;
    readonly path: string;
    readonly default: string | undefined;
  }[];
}

/** `container`, `script` and `containerSet` templates. */
export const containerKind: TemplateKind<Template, ContainerStep> = {
  label: 'container',
  nodeType: 'Pod',
  hasResult: true,
  outputSources: ['path'],
  stepSchema: undefined,

  check(field, template) {
    const key = template.container ? 'container' : template.script ? 'script' : 'containerSet';
    field.at(key).checkTags(template[key]);
    if (key === 'containerSet') checkSet(field, template);
    else if (!template[key]?.image && !template.podSpecPatch) field.at(key, 'image').error('is required');
    for (const [at, { path }] of field.at('inputs', 'artifacts').items(template.inputs?.artifacts))
      if (!path) at.at('path').error('is required');
  },

  stepOf(template, { fill, resultIsUsed = false }) {
    const { containerSet, daemon } = template;
    const { source, ...main } = { source: undefined, ...template.container, ...template.script };
    const { volumeMounts = [], retryStrategy: { retries, duration } = {} } = containerSet ?? {};
    const members = containerSet?.containers.map(({ dependencies = [], ...spec }) => ({
      name: spec.name,
      spec: fillMap({ ...spec, volumeMounts: [...volumeMounts, ...(spec.volumeMounts ?? [])] }, fill),
      dependencies,
    }));
    const files = (template.outputs?.parameters ?? []).flatMap(({ name, valueFrom }) =>
      valueFrom?.path
        ? { name, path: fill(valueFrom.path), default: valueFrom.default && fill(valueFrom.default) }
        : [],
    );
    const result = resultIsUsed && !daemon && containerNamesOf(template).includes('main');
    return {
      kind: 'container',
      containers: members ?? [{ name: 'main', spec: fillMap(main, fill), dependencies: [] }],
      ...(containerSet && {
        // In Argo, `retries` counts the first try too.
        set: {
          tries: Math.max(readCount(fill(retries || '1')), 1),
          pause: parseDuration(fill(duration || '0')),
        },
      }),
      source: fill(source ?? '') || undefined,
      result: result && annotationIn(template, resultAnnotation) === 'tail' ? 'tail' : result,
      files: daemon ? [] : files,
      ...(daemon && { daemon: true }),
    };
  },
};

function checkSet(field: Field, template: Template): void {
  const { containerSet, inputs, outputs, podSpecPatch } = template;
  const list = field.at('containerSet', 'containers');
  const containers = list.items(containerSet?.containers);
  const byName = new Map(containers.map(([, container]) => [container.name, container]));
  if (containers.length === 0) list.error('must not be empty');
  checkNames(containers, 'node');
  for (const [at, { image, dependencies }] of containers) {
    if (!image && !podSpecPatch) at.at('image').error('is required');
    for (const [item, name] of at.at('dependencies').items(dependencies))
      if (!byName.has(name))
        item.error(`there is no container '${name}'${item.suggest(name, () => byName.keys())}`);
  }
  const { cycle } = orderOrCycle([...byName.keys()], (name) => byName.get(name)?.dependencies ?? []);
  if (cycle) list.error(`depend on each other in a circle: ${describeCycle(cycle)}`);
  const files = [
    inputs?.artifacts,
    outputs?.artifacts,
    outputs?.parameters?.filter(({ valueFrom }) => valueFrom?.path),
  ];
  if (!byName.has('main') && files.some((each) => each?.length))
    list.error("need one named 'main', since only that one has input artifacts and outputs");
  const retry = field.at('containerSet', 'retryStrategy');
  retry.at('retries').checkText(containerSet?.retryStrategy?.retries, readCount);
  retry.at('duration').checkText(containerSet?.retryStrategy?.duration, parseDuration);
}
