// Where a plan's component gets its values from.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { objectAt, readTextFile, valueAt, type FieldPath, type Json } from '@belay/core';
import { parseValuePath, readHelmArgs, withoutCredentials } from '@belay/helm-recovery';
import type { PlanComponent, ValuesLayer } from '@belay/plan-components';
import { realPathOf } from '../files/atomic-file.ts';
import { parseDocuments } from '../files/yaml-edit.ts';

export type ValuesSource = { readonly name: string } &
  /** A values file, or the plan itself, whose values are under `root`. */
  (
    | {
        readonly kind: 'yaml';
        readonly file: string;
        readonly root: FieldPath;
        readonly documents: readonly Json[];
      }
    /** The file of a `--set-file`, all of which is the value at `path`. */
    | { readonly kind: 'text'; readonly file: string; readonly path: string }
    /** Any other `--set`. Without `path`, it sets a whole tree. */
    | { readonly kind: 'flag'; readonly path: string | undefined }
    /** A URL, a pipe or a command, which may hold any value. */
    | { readonly kind: 'unknown' }
  );

const setFlags = ['set-json', 'set', 'set-string', 'set-file', 'set-literal'];

/** In Helm's order, in which each source overrides those before it. Files are given by their real paths. */
export async function sourcesOf(component: PlanComponent, planFile: string): Promise<ValuesSource[]> {
  const { layers, helmArgs = [] } = component;
  const flags = readHelmArgs(helmArgs).for('values');
  const localFile = (name: string): string | undefined => {
    const path = resolve(planFile, '..', name);
    return statSync(path, { throwIfNoEntry: false })?.isFile() ? realPathOf(path) : undefined;
  };
  const read = async (name: string): Promise<ValuesSource> => {
    const file = localFile(name);
    if (file === undefined) return { kind: 'unknown', name: withoutCredentials(name) };
    return { kind: 'yaml', name, file, root: [], documents: parseDocuments(await readTextFile(file), name) };
  };
  const assigned = (flag: string, assignment: string): ValuesSource => {
    const [, path, value = ''] = /^([^={]+)=(.*)/s.exec(assignment) ?? [];
    const file = flag === 'set-file' ? localFile(value) : undefined;
    return file && path
      ? { kind: 'text', name: value, file, path }
      : { kind: 'flag', name: `--${flag} in helmArgs`, path };
  };
  const given = (flag: string): string[] => flags.flatMap(({ name, value }) => (name === flag ? value : []));
  const sourceOf = async (layer: ValuesLayer): Promise<ValuesSource> => {
    if (layer.kind === 'file') return read(layer.file);
    if (layer.kind === 'command') return { kind: 'unknown', name: `the command ${layer.command[0]}` };
    const file = realPathOf(resolve(planFile));
    return { kind: 'yaml', name: planFile, file, root: layer.path, documents: [layer.values] };
  };
  return [
    ...(await Promise.all(layers.map(sourceOf))),
    ...(await Promise.all(
      given('values')
        .flatMap((list) => list.split(','))
        .map(read),
    )),
    ...setFlags.flatMap((flag) =>
      given(flag)
        .flatMap((list) => (list.startsWith('{') ? list : list.split(/(?<!\\),(?=[^,{}"]+=)/)))
        .map((assignment) => assigned(flag, assignment)),
    ),
  ];
}

/** Whether the source sets this value. Undefined when that cannot be known. */
export function setsValue(source: ValuesSource, path: string): boolean | undefined {
  if (source.kind === 'yaml')
    return source.documents.some((root) => valueAt(root, ...(parseValuePath(path) ?? [])) !== undefined);
  return source.kind === 'unknown' || source.path === undefined
    ? undefined
    : `${path}.`.startsWith(`${source.path}.`);
}

export function isEncrypted(source: ValuesSource): boolean {
  return source.kind === 'yaml' && source.documents.some((root) => objectAt(root, 'sops')?.mac !== undefined);
}
