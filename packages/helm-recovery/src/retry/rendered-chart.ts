import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { objectAt, sameJson, stringifyJson, textAt, type Json, type JsonObject } from '@belay/core';
import { stringify } from 'yaml';
import { valuesFlag, type Operation } from '../helm/operation.ts';
import { passed } from '../helm/translate.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { fieldsOf, mapFields } from '../records/fields.ts';
import { documentsIn, objectsIn } from '../records/manifest.ts';
import { hooksOf, manifestOf, valuesOf, type Rendered } from '../records/revision.ts';

export interface Amendments {
  /** Values by field key. */
  readonly values: ReadonlyMap<string, Json>;
  /** The manifests of hooks that must not run again. */
  readonly omittedHooks: ReadonlySet<string>;
}

const templates = {
  'rendered.yaml':
    '{{- range $_, $text := .Files.Glob "rendered/*" }}\n---\n{{ toString $text }}\n{{- end }}\n',
  'NOTES.txt': '{{ .Files.Get "notes" }}',
};

/**
 * The same operation with a chart that only prints a rehearsal, amended. It has the real chart's name, version
 * and values. A post-renderer could not do this, since Helm 3 shows it no hooks.
 */
export async function withRenderedChart(
  upgrade: PreparedUpgrade,
  { verb }: Operation,
  rehearsal: Rendered,
  { values, omittedHooks }: Amendments,
): Promise<Operation> {
  const { helm, flags, version, release } = upgrade;
  const amend = (document: string): string[] => {
    const objects = objectsIn(document);
    const amended = objects.map((object) =>
      mapFields(object, release.namespace, (key, { value }) => values.get(key) ?? value),
    );
    if (sameJson(objects, amended)) return objects.length > 0 ? [document] : [];
    return amended.map((object) => stringify(object, { version: '1.1', lineWidth: 0 }));
  };
  const hooks = hooksOf(rehearsal).flatMap(({ manifest }) => (omittedHooks.has(manifest) ? [] : manifest));
  const documents = [...documentsIn(manifestOf(rehearsal)), ...hooks].flatMap(amend);
  const metadata: JsonObject = { ...objectAt(rehearsal.body, 'chart', 'metadata'), dependencies: undefined };
  const files: Record<string, string> = {
    'Chart.yaml': stringifyJson(metadata),
    'values.yaml': stringifyJson(objectAt(rehearsal.body, 'chart', 'values') ?? {}),
    notes: notesOf(rehearsal, release.namespace, values),
  };
  for (const [name, text] of Object.entries(templates)) files[`templates/${name}`] = text;
  for (const [index, text] of documents.entries()) files[`rendered/${String(index).padStart(6, '0')}`] = text;

  const chart = await helm.scratch();
  for (const folder of ['templates', 'rendered']) await mkdir(join(chart, folder));
  for (const [name, text] of Object.entries(files)) await writeFile(join(chart, name), text, { mode: 0o600 });
  const mode = verb === 'install' ? ['--replace'] : ['--install', '--reset-values'];
  const stored = await valuesFlag(upgrade, valuesOf(rehearsal));
  return { verb, chart, flags: [...mode, stored, ...passed(flags, version.major, 'upgrade')] };
}

/** Notes may print a generated password. */
function notesOf(rehearsal: Rendered, namespace: string, values: Amendments['values']): string {
  let notes = textAt(rehearsal.body, 'info', 'notes') ?? '';
  const decoded = (text: string): string => Buffer.from(text, 'base64').toString();
  for (const [key, { value, object, path }] of fieldsOf(rehearsal, namespace)) {
    const [fresh, kept] = [textAt(value), textAt(values.get(key))];
    if (!fresh || kept === undefined) continue;
    const plain = object.kind === 'Secret' && path[0] === 'data' ? decoded : String;
    notes = notes.split(plain(fresh)).join(plain(kept));
  }
  return notes;
}
