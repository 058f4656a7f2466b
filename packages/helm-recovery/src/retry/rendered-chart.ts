import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { sameJson, stringifyJson, textAt, type Json, type JsonObject } from '@belay/core';
import { valuesFlag, type HelmOperation } from '../helm/operation.ts';
import { forwardedFlags } from '../helm/translate.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { fieldsOf, mapFields } from '../manifests/fields.ts';
import { documentsIn, objectsIn } from '../manifests/manifest.ts';
import { rewriteDocument } from '../manifests/rewrite.ts';
import { ReleaseRecord } from '../records/revision.ts';

const templates = {
  'rendered.yaml':
    '{{- range $_, $text := .Files.Glob "rendered/*" }}\n---\n{{ toString $text }}\n{{- end }}\n',
  'NOTES.txt': '{{ .Files.Get "notes" }}',
};

/** A dry run's record with these values, by field key, in its objects, hooks and notes. Other documents keep their text. */
export function withFieldValues(
  record: ReleaseRecord,
  namespace: string,
  values: ReadonlyMap<string, Json>,
): ReleaseRecord {
  const amend = (document: string): string => {
    const objects = objectsIn(document);
    const amended = objects.map((object) =>
      mapFields(object, namespace, (key, { value }) => values.get(key) ?? value),
    );
    return sameJson(objects, amended) ? document : rewriteDocument(document, amended).join('---\n');
  };
  return new ReleaseRecord({
    ...record.body,
    info: { ...record.fields.info, notes: notesOf(record, namespace, values) },
    manifest: documentsIn(record.manifest).map(amend).join('---\n'),
    hooks: record.fields.hooks?.map((hook) => ({ ...hook, manifest: amend(hook.manifest ?? '') })),
  });
}

/**
 * The same operation with a chart that only prints this rendering, less the hooks that have these manifests. A
 * post-renderer could not do that, since Helm 3 shows it no hooks.
 */
export async function withRenderedChart(
  upgrade: PreparedUpgrade,
  { verb }: HelmOperation,
  record: ReleaseRecord,
  omittedHooks: ReadonlySet<string>,
): Promise<HelmOperation> {
  const { helm, flags, version } = upgrade;
  const hooks = record.hooks.flatMap(({ manifest }) => (omittedHooks.has(manifest) ? [] : manifest));
  const documents = [...documentsIn(record.manifest), ...hooks].filter((text) => objectsIn(text).length > 0);
  const metadata: JsonObject = { ...record.fields.chart?.metadata, dependencies: undefined };
  const files: Record<string, string> = {
    'Chart.yaml': stringifyJson(metadata),
    'values.yaml': stringifyJson(record.defaults),
    notes: record.notes,
  };
  for (const [name, text] of Object.entries(templates)) files[`templates/${name}`] = text;
  for (const [index, text] of documents.entries()) files[`rendered/${String(index).padStart(6, '0')}`] = text;

  const chart = await helm.scratch();
  for (const folder of ['templates', 'rendered']) await mkdir(join(chart, folder));
  for (const [name, text] of Object.entries(files)) await writeFile(join(chart, name), text, { mode: 0o600 });
  const mode = verb === 'install' ? ['--replace'] : ['--install', '--reset-values'];
  const stored = await valuesFlag(upgrade, record.values);
  return { verb, chart, flags: [...mode, stored, ...forwardedFlags(flags, version.major, 'upgrade')] };
}

/** Notes may print a generated password. */
function notesOf(record: ReleaseRecord, namespace: string, values: ReadonlyMap<string, Json>): string {
  let notes = record.notes;
  const decoded = (text: string): string => Buffer.from(text, 'base64').toString();
  for (const [key, { value, object, path }] of fieldsOf(record, namespace)) {
    const [fresh, kept] = [textAt(value), textAt(values.get(key))];
    if (!fresh || kept === undefined) continue;
    const plain = object.kind === 'Secret' && path[0] === 'data' ? decoded : String;
    notes = notes.split(plain(fresh)).join(plain(kept));
  }
  return notes;
}
