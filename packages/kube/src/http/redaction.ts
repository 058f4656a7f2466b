import { Secrets, valueAt, type Json } from '@belay/core';

const secretsPath = /^\/api\/v1\/namespaces\/[^/]+\/secrets(?:\/|$)/;
/** Hiding a shorter value wherever it occurs would only give it away. */
const shortestHidden = 5;

/** A filter for the server's messages about a request, which removes any values of a Secret in that request. */
export function redactorFor(path: string, body: Json | undefined): (message: string) => string {
  if (body === undefined || !secretsPath.test(path)) return (message) => message;
  return (message) => {
    const secrets = new Secrets();
    for (const value of valuesIn(body)) secrets.add(value);
    return secrets.conceal(withoutEchoes(message));
  };
}

/** A refused body is echoed as a quoted value, as a map, or as a window of the bytes around a parse error. */
function withoutEchoes(message: string): string {
  return message
    .replace(/(Invalid value|Unsupported value): (?:"(?:[^"\\]|\\.)*"|[^]*)/g, '$1: (hidden)')
    .replace(
      /(?:, error found in #|map\[|\{|&value\.)[^]*/,
      ' (the rest is hidden, because it quotes a Secret)',
    );
}

/** The values in a Secret or a patch, both encoded and decoded. An admission rule may quote any of them. */
function valuesIn(body: Json): string[] {
  const holders = Array.isArray(body)
    ? body.map((operation) => valueAt(operation, 'value'))
    : [valueAt(body, 'data'), valueAt(body, 'stringData')];
  return holders
    .flatMap(scalarsIn)
    .flatMap((text) => [text, Buffer.from(text, 'base64').toString(), Buffer.from(text).toString('base64')])
    .filter((text) => text.length >= shortestHidden);
}

function scalarsIn(value: Json | undefined): string[] {
  if (value === undefined || value === null) return [];
  return typeof value === 'object' ? Object.values(value).flatMap(scalarsIn) : [String(value)];
}
