// Finds PEM inside other texts: in JSON, in base64, or twice over, as in a kubeconfig inside a Secret. Pure.
import { textsIn, type Json } from '@belay/core';
import { fromBase64, outsideBlocks, pemBlocks, type PemBlock } from './pem.ts';

const base64Word = /[\w+/]{100,}=*/g;
const maxDepth = 3;

/** The text and the base64 inside it, decoded, with line breaks that JSON has escaped restored. */
function layersOf(text: string, depth = 0): string[] {
  const words = depth < maxDepth ? (text.match(base64Word) ?? []) : [];
  return [unescaped(text), ...words.flatMap((word) => layersOf(fromBase64(word), depth + 1))];
}

function unescaped(text: string): string {
  return text.replace(/\\+[rn]/g, '\n');
}

export function embeddedBlocks(text: string): PemBlock[] {
  return layersOf(text).flatMap(pemBlocks);
}

/** Whether a value contains every block of this PEM, with or without the BEGIN and END lines. */
export function containsPem(value: Json, pem: string): boolean {
  const texts = textsIn(value).flatMap((text) => layersOf(text).map((layer) => layer.replace(/\s/g, '')));
  const wanted = pemBlocks(pem);
  return wanted.length > 0 && wanted.every(({ body }) => texts.some((text) => text.includes(body)));
}

/** A text without its PEM blocks and white space. */
export function withoutBlocks(text: string): string {
  const decoded = (word: string): string =>
    embeddedBlocks(word).length > 0 ? withoutBlocks(fromBase64(word)) : word;
  return outsideBlocks(unescaped(text)).replace(base64Word, decoded).replace(/\s/g, '');
}
