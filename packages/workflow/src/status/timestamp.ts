/** The last result, since the nodes of one decision all have the same time. */
let last = { second: NaN, text: '' };

/** As Kubernetes writes a time: RFC 3339, in whole seconds. */
export function timestamp(milliseconds: number): string {
  const second = Math.floor((milliseconds || 0) / 1000);
  if (second !== last.second)
    last = { second, text: new Date(second * 1000).toISOString().replace('.000Z', 'Z') };
  return last.text;
}
