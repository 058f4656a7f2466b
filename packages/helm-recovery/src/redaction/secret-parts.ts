import { unescape } from 'node:querystring';
import { metadataOf, textsIn, type JsonObject } from '@belay/core';
import { contentsOfSecret, isSecret, urlEncodings } from './secret-values.ts';

/** Patterns that find a credential by its position in a URL or a configuration file. */
const credentials = [
  /:\/\/[^\s/:@]*:([^\s@]+)@/g,
  /(?:pass(?:word|wd|phrase)?|pwd|secret|token|key|credentials?|auth|bearer)["']?(?:\s*[:=]\s*|\s+)(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"',;&]+))/gi,
  /^[^\s:]+:([^\s/]\S*)$/gm,
];

/** No ordinary word is this long and has digits too, or changes case this often. */
function looksRandom(word: string): boolean {
  const mixed = /\d/.test(word) && /[a-z]/i.test(word);
  return word.length >= 10 && (mixed || (word.match(/[a-z][A-Z]/g) ?? []).length >= 3);
}

/**
 * What a diff of these objects must hide. A Secret's value may be a file or an address, and another object may
 * hold just the password in it. So besides each whole value, these parts count: the chart's `values` and the other
 * objects' fields that it contains, what stands where a credential does, and what looks random.
 */
export function secretsAmong(objects: readonly JsonObject[], values: readonly string[]): string[] {
  const contents = [...new Set(objects.filter(isSecret).flatMap(contentsOfSecret))];
  if (contents.length === 0) return [];
  const all = contents.join('\n');
  const fields = objects
    .filter((object) => !isSecret(object) && object.kind !== 'CustomResourceDefinition')
    .flatMap(textsIn);
  const contained = [...new Set([...values, ...fields.filter((text) => text.length >= 8)])].filter((text) =>
    all.includes(text),
  );
  const parts = [
    ...contained,
    ...credentials.flatMap((pattern) =>
      [...all.matchAll(pattern)].flatMap((match) => match.slice(1).find(Boolean) ?? []),
    ),
    ...all.split(/[^A-Za-z\d]+/).filter(looksRandom),
  ];
  // An address in a Secret often names a Service, and that is no secret.
  const names = new Set(objects.map(metadataOf).flatMap(({ name, namespace }) => [name, namespace]));
  const decoded = parts.flatMap((part) => [part, unescape(part)]);
  // A value is escaped or encoded when a chart puts it in a URL or a JSON file.
  const escaped = values.filter((text) =>
    [...urlEncodings(text), JSON.stringify(text).slice(1, -1), Buffer.from(text).toString('base64')].some(
      (form) => all.includes(form),
    ),
  );
  const secrets = [...contents, ...[...decoded, ...escaped].filter((part) => !names.has(part))];
  // Base64 text that contains a secret, such as a header for basic authentication.
  const encoded = fields
    .flatMap((text) => text.match(/[A-Za-z\d+/]{12,}={0,2}/g) ?? [])
    .filter((word) => {
      const plain = Buffer.from(word, 'base64').toString();
      return secrets.some((secret) => secret.length >= 6 && plain.includes(secret));
    });
  return [...secrets, ...encoded];
}
