// A kubeconfig as a holder of certificates. Pure.
import { listAt, objectAt, textAt, valueAt, type FieldPath, type Json } from '@belay/core';
import { valuesIn, type TextEdit } from './yaml-edit.ts';

/** One PEM text of a cluster or a user: embedded, or in a file that the kubeconfig names. */
export interface KubeconfigField {
  /** Of the field that names a file, such as `users.0.user.client-key`. */
  readonly path: FieldPath;
  readonly embedded: string | undefined;
  /** Undefined also when it is embedded, which goes first. */
  readonly file: string | undefined;
  readonly hasDataField: boolean;
}

export interface Kubeconfig {
  readonly clusters: readonly { readonly name: string; readonly authority: KubeconfigField }[];
  readonly users: readonly {
    readonly name: string;
    readonly certificate: KubeconfigField;
    readonly key: KubeconfigField;
  }[];
}

/** Undefined for a text of any other kind. */
export function kubeconfigIn(text: string, file: string): Kubeconfig | undefined {
  if (!/\bclusters["']?\s*:/.test(text)) return undefined;
  const [root] = valuesIn(text, file);
  const clusters = listAt(root, 'clusters');
  if (!clusters.some((entry) => objectAt(entry, 'cluster'))) return undefined;
  return {
    clusters: clusters.map((entry, index) => ({
      name: textAt(entry, 'name') ?? '',
      authority: fieldOf(root, ['clusters', index, 'cluster'], 'certificate-authority'),
    })),
    users: listAt(root, 'users').map((entry, index) => ({
      name: textAt(entry, 'name') ?? '',
      certificate: fieldOf(root, ['users', index, 'user'], 'client-certificate'),
      key: fieldOf(root, ['users', index, 'user'], 'client-key'),
    })),
  };
}

export function fieldOf(root: Json | undefined, entry: FieldPath, name: string): KubeconfigField {
  const data = textAt(root, ...entry, `${name}-data`);
  return {
    path: [...entry, name],
    embedded: data ? Buffer.from(data, 'base64').toString() : undefined,
    file: (!data && textAt(root, ...entry, name)) || undefined,
    hasDataField: valueAt(root, ...entry, `${name}-data`) !== undefined,
  };
}

/** The edit that embeds a PEM text. A file that the field named is left alone, since it may serve other programs. */
export function embedding({ path, file, hasDataField }: KubeconfigField, pem: string): TextEdit[] {
  const name = String(path.at(-1));
  const edit = { path: path.with(-1, `${name}-data`), text: Buffer.from(pem).toString('base64') };
  if (file === undefined) return [edit];
  return hasDataField ? [edit, { path, text: '' }] : [{ ...edit, replaces: name }];
}
