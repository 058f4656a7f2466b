import { mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { outputOf, startCommand } from '../../harness/command.ts';

/** Each stores a long or non-ASCII path in its own way. */
export type TarFormat = 'gnu' | 'pax' | 'ustar';

export type Entry =
  | { readonly kind: 'file'; readonly content: string | Buffer }
  | { readonly kind: 'link'; readonly target: string }
  | { readonly kind: 'archive'; readonly format: TarFormat; readonly top: string; readonly tree: Tree };

/** Entries by their relative paths. */
export type Tree = Readonly<Record<string, Entry>>;

export const file = (content: string | Buffer): Entry => ({ kind: 'file', content });
export const link = (target: string): Entry => ({ kind: 'link', target });

export function under(folder: string, tree: Tree): Tree {
  return Object.fromEntries(Object.entries(tree).map(([path, entry]) => [join(folder, path), entry]));
}

/** An archive holds its tree's folder `top`, with what each link leads to in the link's place. */
export async function writeTree(folder: string, tree: Tree): Promise<void> {
  for (const [relative, entry] of Object.entries(tree)) {
    const path = join(folder, relative);
    await mkdir(dirname(path), { recursive: true });
    switch (entry.kind) {
      case 'file':
        await writeFile(path, entry.content);
        break;
      case 'link':
        await symlink(entry.target, path);
        break;
      case 'archive': {
        const unpacked = await mkdtemp(`${path}-`);
        await writeTree(unpacked, entry.tree);
        const flags = [`--format=${entry.format}`, '--dereference', '--hard-dereference', '--sort=name'];
        await outputOf(startCommand(['tar', ...flags, '-czf', path, '-C', unpacked, entry.top]));
        await rm(unpacked, { recursive: true });
      }
    }
  }
}
