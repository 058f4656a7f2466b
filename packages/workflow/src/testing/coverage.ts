// Which templates and branches the tests have reached.
import {
  entriesOf,
  listAt,
  objectAt,
  textAt,
  valueAt,
  type FieldPath,
  type Json,
  type JsonObject,
} from '@belay/core';
import type { NodeRecord } from './node-records.ts';
import { templateNameOf } from './step-path.ts';
import { specOf, type Subject, type TestObjects } from './subject.ts';

/** A part of a workflow that no test has reached. */
export interface Unreached {
  readonly document: JsonObject;
  readonly path: FieldPath;
  readonly message: string;
}

export interface CoverageReport {
  /** Templates, steps, tasks and hooks, and the skipping of each step that has a `when`. */
  readonly total: number;
  readonly reached: number;
  /** Without what is inside an unreached template. */
  readonly unreached: readonly Unreached[];
}

/** `key` is `TEMPLATE`, then `/STEP` for a step, and then `/HOOK` or ` skipped`. A workflow's own hook is `/HOOK`. */
interface Part {
  readonly key: string;
  readonly path: FieldPath;
  readonly message: string;
  readonly inner: readonly Part[];
}

interface Location {
  readonly document: JsonObject | undefined;
  readonly key: string;
}

/** Collects over any number of test files. A document is known by its identity, so give each file's tests the same object. */
export class Coverage {
  readonly #reached = new Map<JsonObject, Set<string>>();

  include(documents: readonly JsonObject[]): void {
    for (const document of documents)
      if (!this.#reached.has(document)) this.#reached.set(document, new Set());
  }

  add(records: readonly NodeRecord[], { source, owner }: Subject, objects: TestObjects): void {
    const mark = ({ document, key }: Location, suffix = ''): void => {
      if (document) this.#reached.get(document)?.add(key + suffix);
    };
    const callOf = ({ boundary, path }: NodeRecord): Location => {
      const { document, key } = boundary ? templateOf(boundary) : { document: owner, key: '' };
      const names = path.slice(boundary && !boundary.isRoot ? boundary.path.length : 0);
      return { document, key: `${key}/${names.map(({ name }) => name).join('/')}` };
    };
    const templateOf = (record: NodeRecord): Location => {
      const { templateRef, templateScope } = record.node;
      const key = templateNameOf(record.node);
      if (key === undefined) return callOf(record);
      if (templateRef) return { document: objects.template(templateRef.name, templateRef.clusterScope), key };
      const [scope, name = ''] = templateScope.split('/');
      return { document: scope === 'local' ? owner : objects.template(name, scope === 'cluster'), key };
    };
    for (const record of records) {
      const { type, message } = record.node;
      const call = callOf(record);
      if (type !== 'Skipped') for (const location of [call, templateOf(record)]) mark(location);
      else if (message?.startsWith('when ')) mark(call, ' skipped');
      // A workflow's own hooks may be written in the Workflow or in its WorkflowTemplate.
      if (type !== 'Skipped' && record.boundary === undefined) mark({ ...call, document: source });
    }
  }

  report(): CoverageReport {
    const counts = { total: 0, reached: 0 };
    const unreached: Unreached[] = [];
    for (const [document, keys] of this.#reached) {
      const visit = (parts: readonly Part[], isListed: boolean): void => {
        for (const { key, path, message, inner } of parts) {
          counts.total++;
          if (keys.has(key)) counts.reached++;
          else if (isListed) unreached.push({ document, path, message });
          visit(inner, keys.has(key));
        }
      };
      visit(partsOf(document), true);
    }
    return { ...counts, unreached };
  }
}

function partsOf(document: JsonObject): Part[] {
  const spec = specOf(document);
  const at = spec === document.spec ? ['spec'] : ['spec', 'workflowSpec'];
  const templates = listAt(spec, 'templates').map((template, index) => {
    const [key, path] = [textAt(template, 'name') ?? '', [...at, 'templates', index]];
    return { key, path, message: `no test ran the template '${key}'`, inner: membersIn(template, key, path) };
  });
  return [...hooksIn(spec, '', at), ...templates];
}

function membersIn(template: Json | undefined, outer: string, at: FieldPath): Part[] {
  const paths = [
    ...listAt(template, 'steps').flatMap((group, index) =>
      listAt(group).map((_, item) => ['steps', index, item]),
    ),
    ...listAt(template, 'dag', 'tasks').map((_, index) => ['dag', 'tasks', index]),
  ];
  return paths.map((own) => {
    const member = valueAt(template, ...own);
    const name = textAt(member, 'name');
    const [key, path] = [`${outer}/${name}`, [...at, ...own]];
    const skipping = {
      key: `${key} skipped`,
      path: [...path, 'when'],
      message: `no test skipped the step '${name}'`,
      inner: [],
    };
    const inner = [
      ...(valueAt(member, 'when') ? [skipping] : []),
      ...hooksIn(member, key, path),
      ...membersIn(valueAt(member, 'inline'), key, [...path, 'inline']),
    ];
    return { key, path, message: `no test ran the step '${name}'`, inner };
  });
}

function hooksIn(owner: Json | undefined, outer: string, at: FieldPath): Part[] {
  const hooks = entriesOf(objectAt(owner, 'hooks') ?? {}).map(([name]) => ({ name, path: ['hooks', name] }));
  return [...hooks, ...(textAt(owner, 'onExit') ? [{ name: 'exit', path: ['onExit'] }] : [])].map(
    ({ name, path }) => ({
      key: `${outer}/${name === 'exit' ? 'onExit' : `hooks/${name}`}`,
      path: [...at, ...path],
      message: `no test ran the hook '${name}'`,
      inner: [],
    }),
  );
}
