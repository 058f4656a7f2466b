// Reads and edits the fields of a kubeconfig that hold PEM. Pure.
import { BelayError, listAt, textAt, valueAt, type FieldPath, type Json } from '@belay/core';
import type { Entry } from '@belay/kube';
import { fromBase64, toBase64 } from '../x509/pem.ts';
import { parseDocuments, withTexts, type TextEdit } from './yaml-edit.ts';

/** One PEM text of a cluster or a user: embedded, or in a file that the kubeconfig names. */
export interface KubeconfigField {
  /** The path of the field that names a file, such as `users.0.user.client-key`. */
  readonly path: FieldPath;
  readonly embedded: string | undefined;
  /** Undefined also when the PEM is embedded, since that takes precedence. */
  readonly file: string | undefined;
  readonly hasDataField: boolean;
}

export function pemFieldOf(root: Json | undefined, entry: FieldPath, name: string): KubeconfigField {
  const data = textAt(root, ...entry, `${name}-data`);
  return {
    path: [...entry, name],
    embedded: data ? fromBase64(data) : undefined,
    file: (!data && textAt(root, ...entry, name)) || undefined,
    hasDataField: valueAt(root, ...entry, `${name}-data`) !== undefined,
  };
}

/** The edits that embed a PEM text. A file that the field named is left alone, since other programs may use it. */
export function embedEdits({ path, file, hasDataField }: KubeconfigField, pem: string): TextEdit[] {
  const name = String(path.at(-1));
  const edit = { path: path.with(-1, `${name}-data`), text: toBase64(pem) };
  if (file === undefined) return [edit];
  return hasDataField ? [edit, { path, text: '' }] : [{ ...edit, replaces: name }];
}

/** A kubeconfig's text with these PEM texts embedded in one entry. Everything else stays as it is. */
export function withEmbedded(
  text: string,
  { file, name, role }: Entry & { role: 'cluster' | 'user' },
  fields: Record<string, string>,
): string {
  const [root] = parseDocuments(text, file);
  const index = listAt(root, `${role}s`).findIndex((entry) => textAt(entry, 'name') === name);
  if (index === -1) {
    throw new BelayError('InvalidKubeconfig', `cannot find the ${role} '${name}' to edit it`, {
      object: file,
      remedy: 'Write it out in full: kubectl config view --raw',
    });
  }
  const edits = Object.entries(fields).flatMap(([field, pem]) =>
    embedEdits(pemFieldOf(root, [`${role}s`, index, role], field), pem),
  );
  return withTexts(text, edits, file);
}
