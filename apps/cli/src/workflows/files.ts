import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import {
  BelayError,
  errorAt,
  isJsonObject,
  listAt,
  parseYaml,
  readTextFile,
  systemCodeOf,
  textAt,
  type FieldPath,
  type Json,
  type JsonObject,
  type Problem,
} from '@belay/core';
import { locate, unreadable, type Diagnostic } from './diagnostic.ts';

/** One Kubernetes object as it is written in a file. */
export interface Manifest {
  readonly value: JsonObject;
  /** Places a problem whose path starts at this object. */
  readonly locate: (problem: Problem) => Diagnostic;
}

export interface ManifestFile {
  readonly name: string;
  readonly manifests: readonly Manifest[];
  readonly diagnostics: readonly Diagnostic[];
  /** Whether its text names the kind of a workflow or a plan, even if it cannot be parsed. */
  readonly mayBeOurs: boolean;
}

/** These files, and the YAML and JSON files anywhere under these folders, but for hidden ones and `node_modules`. */
export async function filesIn(paths: readonly string[]): Promise<{ path: string; isNamed: boolean }[]> {
  const under = async (folder: string): Promise<string[]> => {
    const all = await readdir(folder, { withFileTypes: true }).catch((cause: unknown) => {
      throw new BelayError('UnreadableFile', `cannot list this folder (${systemCodeOf(cause)})`, {
        object: folder,
        remedy: 'Make it readable, or give paths that leave it out.',
        cause,
      });
    });
    const entries = all.filter(({ name }) => !name.startsWith('.') && name !== 'node_modules');
    const found = entries.map(async (entry) =>
      entry.isDirectory()
        ? under(join(folder, entry.name))
        : /\.(ya?ml|json)$/i.test(entry.name)
          ? [join(folder, entry.name)]
          : [],
    );
    return (await Promise.all(found)).flat().toSorted();
  };
  const files = new Map<string, boolean>();
  for (const path of paths) {
    const isFolder = (await stat(path).catch(() => undefined))?.isDirectory();
    for (const file of isFolder ? await under(path) : [path])
      files.set(file, !isFolder || files.get(file) === true);
  }
  return [...files].map(([path, isNamed]) => ({ path, isNamed }));
}

/** The objects in a file, with each `List` opened. Rejects only when there is no file to read. */
export async function readManifests(path: string): Promise<ManifestFile> {
  const name = path === '-' ? '<stdin>' : path;
  const manifests: Manifest[] = [];
  const diagnostics: Diagnostic[] = [];
  let mayBeOurs = true;
  try {
    const text = await readTextFile(path);
    mayBeOurs = /\bkind\W+(\w*Workflow(Template|List)?|UpgradePlan)\b/.test(text);
    for (const document of parseYaml(text)) {
      for (const { key, position } of document.repeatedKeys) {
        const message = `the key '${key}' is written twice. Remove one of them.`;
        diagnostics.push({ file: name, ...position, severity: 'error', path: '', message });
      }
      for (const [base, value] of itemsOf(document.value, [])) {
        const place = (problem: Problem): Diagnostic =>
          locate(name, document, { ...problem, path: [...base, ...problem.path] });
        if (isJsonObject(value)) manifests.push({ value, locate: place });
        else
          diagnostics.push(place(errorAt([], 'this is not a Kubernetes object. Start it with apiVersion.')));
      }
    }
  } catch (error) {
    if (!(error instanceof BelayError) || (error.code === 'UnreadableFile' && !error.position)) throw error;
    diagnostics.push(unreadable(name, error));
  }
  if (manifests.length === 0 && diagnostics.length === 0) {
    diagnostics.push(unreadable(name, new BelayError('InvalidWorkflow', 'the file holds no objects')));
  }
  return { name, manifests, diagnostics, mayBeOurs };
}

function itemsOf(value: Json, path: FieldPath): [FieldPath, Json][] {
  if (!['List', 'WorkflowList'].includes(textAt(value, 'kind') ?? '')) return [[path, value]];
  return listAt(value, 'items').flatMap((item, index) => itemsOf(item, [...path, 'items', index]));
}

/** Whether it is an object of some other API. One whose apiVersion or kind is missing or misspelt is not. */
export function isForeign({ value }: Manifest): boolean {
  const [apiVersion, kind] = [textAt(value, 'apiVersion'), textAt(value, 'kind')];
  if (apiVersion === undefined || kind === undefined) return false;
  if (/^Workflow(EventBinding|Task|Artifact)/.test(kind)) return true;
  return !/workflow/i.test(kind) && !textAt(value, 'spec', 'entrypoint');
}

/** Whether it is meant as a plan, even if its apiVersion or its kind is wrong. */
export function isPlanManifest({ value }: Manifest): boolean {
  return value.kind === 'UpgradePlan' || (textAt(value, 'apiVersion') ?? '').startsWith('belay/');
}
