// What `belay certs init` has found, wherever it has looked.
import type { X509Certificate } from 'node:crypto';
import type { Pki } from '../schema/schema.ts';

export const sectionNames = [
  'authorities',
  'certificates',
  'serviceAccountKey',
  'controlPlaneNodes',
] as const;

export type Sections = Pick<Pki, (typeof sectionNames)[number]>;

/** Something that was found, and that a rotation of the plan will not renew. */
export interface Unplaced {
  readonly where: string;
  readonly reason: string;
}

export interface PemFile {
  /** Its path, as the plan gives it. */
  readonly file: string;
  readonly pem: string;
}

export interface Discovery extends Sections {
  /** The files to create. */
  readonly files: readonly PemFile[];
  readonly unplaced: readonly Unplaced[];
}

export function missingKey(name: string, keyFile: string): Unplaced {
  const reason = `its key was not found, so its leaves are checked, but cannot be renewed until the key is in ${keyFile}`;
  return { where: `authority ${name}`, reason };
}

export function commonNameOf({ subject }: X509Certificate): string | undefined {
  return /^CN=(.+)$/m.exec(subject ?? '')?.[1];
}

/** Gives out names for a plan's entries, each only once, and each safe in a path. */
export class Names {
  readonly #taken: Set<string>;

  constructor(reserved: readonly string[] = []) {
    this.#taken = new Set(reserved);
  }

  take(wanted: string): string {
    const base =
      wanted
        .toLowerCase()
        .match(/[a-z\d]+/g)
        ?.join('-') ?? 'unnamed';
    let name = base;
    for (let count = 2; this.#taken.has(name); count++) name = `${base}-${count}`;
    this.#taken.add(name);
    return name;
  }
}
