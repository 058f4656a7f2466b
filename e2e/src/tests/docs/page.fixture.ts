import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { objectAt, parseYaml } from '@belay/core';
import { root } from '../../harness/paths.ts';

export const pages = readdirSync(join(root, 'docs'), { recursive: true, encoding: 'utf8' }).flatMap((name) =>
  name.endsWith('.md') ? `docs/${name}` : [],
);

export const read = (path: string) => readFileSync(join(root, path), 'utf8');

/** Markdown's code blocks: fenced, or indented after an empty line. */
export function blocksIn(markdown: string) {
  const block = /^ *(`{3,}|~{3,})(\w*)[^\n]*\n(.*?)^ *\1|(?<=\n\n)((?:(?: {4}|\t)[^\n]*\n)+)/gms;
  return [...markdown.matchAll(block)].map(([, , language = '', fenced, indented = '']) => ({
    language,
    text: fenced ?? indented,
  }));
}

/** The one block of a page that holds these words. */
export function example(page: string, words: string) {
  const [block, ...others] = blocksIn(read(page)).filter(({ text }) => text.includes(words));
  if (block === undefined || others.length > 0)
    throw new Error(`not just one block of ${page} has '${words}'`);
  return block.text;
}

/** All of a page's blocks in one language, as one text. */
export function codeIn(page: string, language: string) {
  const blocks = blocksIn(read(page)).filter((block) => block.language === language);
  if (blocks.length === 0) throw new Error(`${page} has no block of ${language}`);
  return blocks.map(({ text }) => text).join('');
}

/** The example with each of these texts replaced, for what a test cannot have as written. Each has to be in it. */
export function adapted(text: string, changes: Record<string, string>) {
  return Object.entries(changes).reduce((result, [written, used]) => {
    if (!result.includes(written)) throw new Error(`the example has no '${written}':\n${text}`);
    return result.replaceAll(written, () => used);
  }, text);
}

/** The map that an example is, or the first item of its list. */
export function fieldsOf(yaml: string) {
  const value = parseYaml(yaml)[0]?.value;
  return Object(objectAt(Array.isArray(value) ? value[0] : value));
}
