// Finds PEM inside other texts: in JSON, in base64, or twice over, as in a kubeconfig inside a Secret. Pure.
import { entriesOf, isJsonObject, type Json } from '@belay/core';
import { blocksIn, outsideBlocks, type Block } from './pem.ts';

const base64Word = /[\w+/]{100,}=*/g;
const deepest = 3;

/** The text, and whatever it holds in base64, with line breaks that JSON has escaped put back. */
function layersOf(text: string, depth = 0): string[] {
  const words = depth < deepest ? (text.match(base64Word) ?? []) : [];
  return [
    unescaped(text),
    ...words.flatMap((word) => layersOf(Buffer.from(word, 'base64').toString(), depth + 1)),
  ];
}

function unescaped(text: string): string {
  return text.replace(/\\+[rn]/g, '\n');
}

export function embeddedBlocks(text: string): Block[] {
  return layersOf(text).flatMap(blocksIn);
}

/** Whether a value has every block of this PEM, with or without its BEGIN and END lines. */
export function carries(value: Json, pem: string): boolean {
  const texts = textsIn(value).flatMap((text) => layersOf(text).map((layer) => layer.replace(/\s/g, '')));
  const wanted = blocksIn(pem);
  return wanted.length > 0 && wanted.every(({ body }) => texts.some((text) => text.includes(body)));
}

/** What a text says besides its PEM blocks. White space does not count. */
export function withoutBlocks(text: string): string {
  const decoded = (word: string): string =>
    embeddedBlocks(word).length > 0 ? withoutBlocks(Buffer.from(word, 'base64').toString()) : word;
  return outsideBlocks(unescaped(text)).replace(base64Word, decoded).replace(/\s/g, '');
}

export function textsIn(value: Json): string[] {
  if (Array.isArray(value)) return value.flatMap(textsIn);
  if (isJsonObject(value)) return entriesOf(value).flatMap(([, item]) => textsIn(item));
  return typeof value === 'string' ? [value] : [];
}
